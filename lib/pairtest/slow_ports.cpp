#include "ibcheck/pairtest/slow_ports.hpp"

#include <fmt/core.h>

#include "ibcheck/base/log.hpp"
#include "ibcheck/base/random.hpp"
#include "ibcheck/judge/blame.hpp"
#include "ibcheck/node/idle.hpp"
#include "ibcheck/node/recorder.hpp"
#include "ibcheck/pairtest/group_check.hpp"
#include "ibcheck/pairtest/live_group.hpp"
#include "ibcheck/rpc/nearby.hpp"
#include "line_rate.hpp"

namespace ibcheck::pairtest {
namespace {

using Comparisons = std::map<size_t, judge::RateComparison>;

constexpr size_t partners_of_a_port = 2;
// Only its answer shows on which leaf a node is, so this many of the nearest are asked, a few at a time.
constexpr size_t leaf_mates_asked = 16;
constexpr ptrdiff_t asked_at_once = 4;
constexpr int slow_port_retests = 2;
// Enough for those, on 16 rails.
constexpr Seconds measuring_limit{120};
// A neighbour that does not come may be busy for an hour, or gone for good.
constexpr unsigned tries_for_partners = 6;

// Each has a port of the first member, and then the partners that it has so far.
Pools pools_on_own_leaves(const NodeInfos& infos) {
    Pools pools = form_pools(infos);
    for (Pool& pool : pools) {
        std::vector<PortRef> ports = std::exchange(pool.ports, {});
        std::sort(ports.begin(), ports.end());
        for (const PortRef port : ports) {
            const auto suits = [&](PortRef other) {
                return other.member != port.member &&
                       judge::are_comparable(port_of(infos, other), port_of(infos, port));
            };
            const bool has_room = pool.ports.empty() ? port.member == 0 : pool.ports.size() <= partners_of_a_port;
            if (has_room && all_in(pool.ports, suits)) pool.ports.push_back(port);
        }
    }
    erase_where(pools, [](const Pool& pool) { return pool.ports.empty(); });
    return pools;
}

size_t count_partners(const NodeInfos& infos) {
    size_t partners = 0;
    for (const Pool& pool : pools_on_own_leaves(infos)) partners += pool.ports.size() - 1;
    return partners;
}

// In an order that is drawn, since two slow ports that always met would hide each other.
std::vector<std::string> likely_leaf_mates(rpc::Peers& peers, const NodeInfo& own) {
    const std::vector<slurm::NodeStatus> cluster = peers.listed();
    const rpc::Nearby nearby(cluster, own.node);
    std::set<std::string> leaves, declared;
    for (const PortInfo& port : own.ports) leaves.insert(port.declared_leaf);
    for (const std::string& leaf : leaves) {
        for (const std::string& node : rpc::declared_on(peers.context(), leaf)) declared.insert(node);
    }
    std::vector<std::string> nodes = nearby.nearest_alike(leaf_mates_asked);
    const auto is_declared = [&](const std::string& node) { return declared.count(node) > 0; };
    rpc::add_names(nodes, filtered(nearby.all(), is_declared), leaf_mates_asked);
    std::shuffle(nodes.begin(), nodes.end(), Rng(static_cast<uint32_t>(random_number())));
    return nodes;
}

void call_partners(GroupCheck& check, rpc::Peers& peers) {
    const size_t wanted = partners_of_a_port * count_where(check.infos().front().ports, judge::can_be_measured);
    if (wanted == 0) return;
    const auto is_useful = [&](const NodeInfo& info) {
        NodeInfos with_it = check.infos();
        with_it.push_back(info);
        return count_partners(with_it) > count_partners(check.infos());
    };
    const std::vector<std::string> nodes = likely_leaf_mates(peers, check.infos().front());
    for (auto next = nodes.begin(); next != nodes.end() && count_partners(check.infos()) < wanted;) {
        if (!check.is_whole()) return;
        const auto first = next;
        next += std::min(asked_at_once, nodes.end() - next);
        check.invite({first, next}, rpc::Peers::Presence::Unknown, is_useful);
    }
}

Schedule schedule_of_measurement(const node::CheckContext& context) {
    const Deadline start = Deadline::in(Seconds(0));
    const Deadline last_offer = start + context.settings.timeout;
    return {.start = start,
            .last_offer = last_offer,
            .last_round = last_offer + measuring_limit,
            .end = last_offer + measuring_limit,
            .step_limit = context.budget.round_step};
}

void keep_turn(const node::CheckContext& context, const NodeInfo& own, const Comparisons& measured) {
    Record record{.event = Event::Health, .level = Level::Pairs, .ports = static_cast<unsigned>(own.ports.size())};
    const Status kept = context.store().change(context.node, [&](State& state) {
        state.line_rates.last_turn = context.now();
        state.line_rates.vain_tries = 0;
        for (const auto& [port, comparison] : measured) {
            const judge::RateNews news = judge::note_line_rate(state.line_rates, own.ports[port], comparison);
            if (news.slow) record.findings.push_back(judge::about(own, own.ports[port], *news.slow));
            if (news.is_mended)
                log_line(fmt::format("{} is no longer slow: {}", own.ports[port].name, comparison.own.text()));
            record.line_rates.push_back(comparison.own);
        }
    });
    // A port that cannot be remembered as slow would be named again at every try.
    if (!kept || record.findings.empty()) return;
    context.settings.grade(record.findings);
    node::log_lines_of(node::Recorder(context).finish(record));
}

}  // namespace

Comparisons compare_own_ports(Group& group, const PastRates& past) {
    Pools pools = pools_on_own_leaves(group.infos());
    erase_where(pools, [](const Pool& pool) { return pool.ports.size() <= partners_of_a_port; });
    const judge::LineRates together = measure_line_rates(group, pools, long_stream);
    Comparisons measured;
    for (const Pool& pool : pools) {
        const PortRef own = pool.ports.front();
        std::optional<judge::RateComparison> found = together.compare(own);
        // Other work on the node, or its other rails, may have held the port back.
        for (int tries = 0; tries < slow_port_retests; ++tries) {
            if (!found || !judge::looks_slow(past, port_of(group.infos(), own), *found)) break;
            found = measure_line_rates(group, {pool}, long_stream).compare(own);
        }
        if (found) measured[own.port] = *found;
    }
    return measured;
}

void look_for_slow_ports(const node::CheckContext& context, rpc::Dialer& dialer) {
    const Result<State> stored = context.store().read(context.node);
    if (!stored || !judge::is_turn_due(stored->line_rates, context.settings.line_rate_interval, context.now())) return;

    rpc::Peers peers(dialer, context);
    GroupCheck check(peers, Invitation{.purpose = Purpose::LineRate, .driver = context.node},
                     schedule_of_measurement(context));
    check.invite({context.node});
    // A node that could not remember its turn would take one at every try.
    if (check.infos().empty() || !context.store().try_writing()) return;
    call_partners(check, peers);
    LiveGroup live(check);
    const Comparisons measured = compare_own_ports(live, stored->line_rates);

    const NodeInfo& own = check.infos().front();
    const bool has_slow_port = any_in(measured, [&](const auto& entry) {
        return judge::looks_slow(stored->line_rates, own.ports[entry.first], entry.second);
    });
    // Traffic that began during the streams would explain a low figure.
    const bool is_spoilt = (has_slow_port && !node::check_ports_are_quiet(context)) || !check.is_whole();
    check.release();
    if (is_spoilt) return;
    // If every neighbour came and none suited, another try today would find no more.
    const bool may_do_better = measured.empty() && !check.absent.empty();
    if (may_do_better && stored->line_rates.vain_tries + 1 < tries_for_partners) {
        (void)context.store().change(context.node, [](State& state) { ++state.line_rates.vain_tries; });
    } else {
        keep_turn(context, own, measured);
    }
}

}  // namespace ibcheck::pairtest
