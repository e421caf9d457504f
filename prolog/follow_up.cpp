#include "ibcheck/prolog/follow_up.hpp"

#include <fmt/core.h>

#include "borrow.hpp"
#include "group_params.hpp"
#include "ibcheck/act/execute.hpp"
#include "ibcheck/base/bounded.hpp"
#include "ibcheck/base/random.hpp"
#include "ibcheck/group/launcher.hpp"
#include "ibcheck/judge/drain_life.hpp"
#include "ibcheck/observe/mad/survey.hpp"
#include "ibcheck/observe/mad/trace.hpp"
#include "ibcheck/pairtest/live_group.hpp"

namespace ibcheck::prolog {
namespace {

// A node that cannot keep its state cannot keep to the ten minutes, and so follows nothing up.
bool claim(const node::CheckContext& context, const FollowUp& failure) {
    const Result<Descriptor> lock = context.store->lock(Deadline::in(context.budget.lock_at_end));
    Result<State> state = lock && *lock ? context.store->read(context.node) : Error{};
    if (!state) return false;
    state->node = context.node;
    const bool due = judge::claim_follow_up(*state, failure, wall_now());
    return context.store->write(*state) && due;
}

Findings name_cables(const node::CheckContext& context, const Port& port, const FollowUp& failure) {
    // The route is walked only where the packets are known to be allowed, since each refused one raises a trap.
    if (!port.neighbour || !port.neighbour->is_switch || failure.peer_cable.lid == 0) return {};
    const auto found = call_bounded(
        Deadline::in(2 * context.settings.timeout), [port, failure, path = context.settings.node_name_map] {
            const auto agent = mad::open_agent(port);
            if (!agent) return std::vector<mad::BadCable>();
            std::vector<mad::BadCable> cables =
                mad::find_bad_cables(**agent, port.lid, failure.peer_cable, failure.peer_leaf_lid);
            const std::string map = mad::read_name_map(path).value_or("");
            for (mad::BadCable& cable : cables) {
                for (SwitchPort* end : {&cable.near, &cable.far})
                    end->name = mad::mapped_name(map, end->guid, end->name);
            }
            return cables;
        });
    Findings findings;
    for (const mad::BadCable& cable : found.value_or(std::vector<mad::BadCable>())) {
        Finding& finding = findings.emplace_back(code::path_cable(
            port, fmt::format("traffic with {} {} failed, and the cable from {} to {} is bad: {}", failure.peer,
                              failure.peer_port, cable.near.text(), cable.far.text(), cable.evidence)));
        finding.peer = failure.peer;
        finding.peer_port = failure.peer_port;
        finding.between = {cable.near, cable.far};
    }
    return findings;
}

// Joins the group of a follow-up, checks this node without changing anything, and works until the leader is done.
Result<group::MemberResult> attend(const node::CheckContext& usual, uint32_t number,
                                   const std::vector<std::string>& nodes, const FollowUpTools& tools,
                                   const group::LeaderRole& role) {
    node::CheckContext context{
        .node = usual.node, .settings = usual.settings, .budget = {usual.settings.timeout * follow_up_timeouts}};
    context.deadline = context.start + context.budget.timeout;
    Result<group::GroupParams> params =
        group_params(context, fmt::format("follow-up {}", number), number, tools.conf, tools.scheduler);
    if (!params) return params.error();
    params->nodes = nodes;
    group::GroupSession session(*params, role);
    const node::CheckResult checked = node::check_node(context, {});
    NodeInfo info = node::node_info_of(context, checked);
    node::add_topology(info, checked, tools.conf);
    const auto result = session.attend(info, pairtest::worker_for(info, checked.endpoints, checked.ports()));
    if (!result) return Error{session.failure().observed};
    return *result;
}

// Only what is proven of the suspect port counts. A witness that fails is left to its own next job.
Result<group::MemberResult> test_against_witnesses(const node::CheckContext& context, const FollowUp& failure,
                                                   const FollowUpTools& tools, std::vector<std::string> command) {
    const Launcher launcher = group::choose_launcher(context.settings, tools.conf);
    const Result<std::vector<slurm::NodeStatus>> all = tools.scheduler.nodes();
    if (!all) return all.error();
    std::vector<std::string> nodes = choose_witnesses(context.node, failure, *all, tools.config);
    if (nodes.size() < 2) return group::MemberResult();
    const auto number = static_cast<uint32_t>(random_number());
    append(command, {"--number", std::to_string(number), "--nodes", context.node + "," + join(nodes, ",")});
    const group::Launch launch(launcher, nodes, command);
    if (!launch.started()) return launch.started().error();
    nodes.insert(nodes.begin(), context.node);
    return attend(context, number, nodes, tools, [&](group::Members& members) {
        pairtest::LiveGroup live(members);
        const pairtest::PairReport report = pairtest::test_pairs(live, Level::Pairs, number);
        std::vector<group::MemberResult> results(members.infos().size());
        results[0].exchanges = report.passed[0];
        results[0].findings = filtered(report.findings, [&](const Finding& finding) {
            return finding.convicts() && finding.node == context.node && finding.port == failure.port;
        });
        if (members.infos().size() < 3) results[0].findings = members.absences();
        return results;
    });
}

}  // namespace

std::optional<Record> run_follow_up(const node::CheckContext& context, const FollowUp& failure,
                                    const FollowUpTools& tools, std::vector<std::string> witness_command) {
    if (!claim(context, failure)) return std::nullopt;
    const node::CheckResult checked = node::check_node(context, {});
    Record record{.event = Event::FollowUp, .job = failure.job, .ports = checked.counted_ports()};
    for (const Port& port : checked.ports()) {
        if (port.name() == failure.port) record.findings = name_cables(context, port, failure);
    }
    if (failure.isolated && group::choose_launcher(context.settings, tools.conf) != Launcher::None) {
        const Result<group::MemberResult> result =
            test_against_witnesses(context, failure, tools, std::move(witness_command));
        append(record.findings,
               result ? result->findings : Findings{code::check_error("no witnesses: " + result.error().message)});
        record.exchanges = result ? result->exchanges : 0;
        record.level = Level::Pairs;
    }
    context.settings.grade(record.findings);
    name_and_sort(record.findings, context.node);

    node::Recorder recorder({.node = context.node, .settings = context.settings}, record);
    if (!record.findings.empty() && record.findings.front().drains()) {
        recorder.store(
            record, Carryover{.conviction =
                                  Evidence{.time = wall_now(), .job = failure.job, .finding = record.findings.front()},
                              .shared = checked.state.shared});
        NodeInfo info = node::node_info_of(context, checked);
        info.findings = record.findings;
        act::act_alone(tools.scheduler, info, std::nullopt, record, recorder);
    }
    return recorder.finish(record);
}

Status bear_witness(const node::CheckContext& context, uint32_t number, const std::vector<std::string>& nodes,
                    const FollowUpTools& tools) {
    // A witness that finds itself leading, because the suspect never came, only lets the others go.
    const auto result = attend(context, number, nodes, tools, [](group::Members& members) {
        return std::vector<group::MemberResult>(members.infos().size());
    });
    return result ? Status{} : result.error();
}

}  // namespace ibcheck::prolog
