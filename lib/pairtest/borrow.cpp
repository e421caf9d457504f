// The nodes from outside a check that its suspects are tested against.
#include "ibcheck/judge/sharing.hpp"
#include "ibcheck/pairtest/group_check.hpp"
#include "ibcheck/pairtest/isolation.hpp"
#include "ibcheck/rpc/nearby.hpp"

namespace ibcheck::pairtest {
namespace {

using Names = std::vector<std::string>;

// For one suspect of a job whose fabric is too large for the proof: enough to clear it, or to see its leaf's trouble.
constexpr size_t few_borrowed = 16;

// Its neighbours by name, then those that are declared on its switch, then all the others by distance.
Names likeliest_first(const node::CheckContext& context, const rpc::Nearby& nearby, const PortInfo& port) {
    const Names declared = rpc::declared_on(context, port.declared_leaf);
    const Names nearest = nearby.nearest_alike(judge::nearest_asked);
    Names others = filtered(nearby.all(), [&](const std::string& node) { return !contains(nearest, node); });
    std::stable_partition(others.begin(), others.end(),
                          [&](const std::string& node) { return contains(declared, node); });
    others.insert(others.begin(), nearest.begin(), nearest.end());
    return others;
}

}  // namespace

Borrowed GroupCheck::borrow(const std::vector<PortRef>& suspects, Seconds limit) {
    // A sweep drains nothing, and speaks only of the nodes that it was given.
    if (invitation_.purpose == Purpose::Sweep) return {.everyone = true};
    const Result<rpc::SharedNodes> cluster = peers_.cluster();
    if (!cluster || suspects.empty()) return {};
    const bool job_waits = invitation_.purpose != Purpose::Witness;
    std::set<std::string> called;
    for (const NodeInfo& info : infos_) called.insert(info.node);
    const auto is_called = [&](const std::string& node) { return called.count(node) > 0; };

    Names chosen;
    std::map<size_t, Names> neighbours;  // by member
    for (const PortRef suspect : suspects) {
        if (neighbours.count(suspect.member) > 0) continue;
        const rpc::Nearby nearby(**cluster, infos_[suspect.member].node);
        neighbours[suspect.member] = nearby.nearest_alike(judge::nearest_asked);
        Names others = likeliest_first(peers_.context(), nearby, port_of(infos_, suspect));
        erase_where(others, is_called);
        const bool is_small = others.size() + chosen.size() <= max_borrowed;
        rpc::add_names(chosen, others, is_small || !job_waits ? max_borrowed - chosen.size() : few_borrowed);
        called.insert(chosen.begin(), chosen.end());
        if (neighbours.size() == 1) unasked_ = others;
    }
    erase_where(unasked_, is_called);

    own_ = infos_.size();
    const Invitation invitation{.driver = invitation_.driver, .elapsed = now(), .limit = order_limit()};
    std::vector<rpc::Call> calls = peers_.call(chosen, rpc::Request::of(invitation), rpc::Peers::Presence::Unknown);
    rpc::wait_for(rpc::all_of(calls), Deadline::in(std::min(limit, schedule_.step_limit * (job_waits ? 0.3 : 0.5))));
    Borrowed borrowed{.everyone = unasked_.empty()};
    for (rpc::Call& call : calls) {
        Result<Offer> offer = call.answer<Offer>();
        // A node that is only slow may be the one that the suspect would reach. The follow-up gives it more time.
        if (!offer && call.is_taken() && job_waits) borrowed.everyone = false;
        if (!offer || !offer->info) continue;
        infos_.emplace_back(std::move(*offer->info)).node = call.node();
        calls_.push_back(std::move(call));
    }
    const auto has_come = [&](const std::string& node) {
        return any_in(calls_, [&](const rpc::Call& call) { return call.node() == node; });
    };
    // A neighbour that runs, and will not be tested, may be one that the suspect would reach.
    const auto has_refused = [&](const std::string& node) {
        return any_in(calls, [&](const rpc::Call& call) { return call.node() == node && call.refused(); });
    };
    for (const auto& [member, nearest] : neighbours) {
        if ((!nearest.empty() && !any_in(nearest, has_come)) || any_in(nearest, has_refused))
            borrowed.without_neighbours.insert(member);
    }
    return borrowed;
}

void GroupCheck::return_borrowed() {
    for (; infos_.size() > own_; infos_.pop_back(), calls_.pop_back())
        calls_.back().go_on(Order{.kind = Order::Kind::Release});
}

}  // namespace ibcheck::pairtest
