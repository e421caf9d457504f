#include "ibcheck/repair/follow_up.hpp"

#include <fmt/core.h>

#include "ibcheck/act/execute.hpp"
#include "ibcheck/judge/drain_life.hpp"
#include "ibcheck/observe/mad/survey.hpp"
#include "ibcheck/observe/mad/trace.hpp"
#include "isolate.hpp"

namespace ibcheck::repair {
namespace {

Findings name_cables(const node::CheckContext& context, const Port& port, const FollowUp& failure) {
    // The route is walked only where the packets are known to be allowed, since each refused one raises a trap.
    if (!port.neighbour || !port.neighbour->is_switch || failure.peer_cable.lid == 0) return {};
    const auto walk = [port, failure, pause = context.settings.timeout / 3, path = context.settings.node_name_map] {
        const auto agent = mad::open_agent(port);
        if (!agent) return std::vector<mad::BadCable>();
        std::vector<mad::BadCable> cables =
            mad::find_bad_cables(**agent, port.lid, failure.peer_cable, failure.peer_leaf_lid, pause);
        const std::string map = mad::read_name_map(path).value_or("");
        for (mad::BadCable& cable : cables) {
            for (SwitchPort* end : {&cable.near, &cable.far}) end->name = mad::mapped_name(map, end->guid, end->name);
        }
        return cables;
    };
    // The walk takes seconds, which the adapter's own worker cannot spare.
    Worker walker;
    auto found = walker.start(Deadline::in(2 * context.settings.timeout), walk);
    Findings findings;
    for (const mad::BadCable& cable : found.get().value_or(std::vector<mad::BadCable>())) {
        if (cable.is_only_blind) {
            findings.push_back(code::counter_saturated(fmt::format(
                "the cable from {} to {} cannot be judged: {}", cable.near.text(), cable.far.text(), cable.evidence)));
            continue;
        }
        Finding& finding = findings.emplace_back(code::path_cable(
            port, fmt::format("traffic with {} {} failed, and the cable from {} to {} is bad: {}", failure.peer,
                              failure.peer_port, cable.near.text(), cable.far.text(), cable.evidence)));
        finding.peer = failure.peer;
        finding.peer_port = failure.peer_port;
        finding.between = {cable.near, cable.far};
    }
    return findings;
}

}  // namespace

bool claim_follow_up(const node::CheckContext& context, const FollowUp& failure) {
    bool due = false;
    const auto claim = [&](State& state) { due = judge::claim_follow_up(state, failure, context.now()); };
    return context.store().change(context.node, claim) && due;
}

FollowedUp run_follow_up(const node::CheckContext& context, rpc::Dialer& dialer, const FollowUp& failure) {
    if (!claim_follow_up(context, failure)) return {};
    node::CheckResult checked = node::check_node(context, {});
    Record record{.event = Event::FollowUp, .job = failure.job, .ports = checked.counted_ports()};
    for (const Port& port : checked.ports()) {
        if (port.name() == failure.port) record.findings = name_cables(context, port, failure);
    }
    if (failure.isolated) {
        const auto [test, conviction] = isolate(context, dialer, checked, failure.port, failure.job, failure.peer);
        if (conviction) record.findings.push_back(conviction->finding());
        if (conviction && conviction->finding().drains()) checked.add(*conviction);
        if (test.witnesses.empty()) record.findings.push_back(code::peer_absent("no witnesses: " + test.gap));
        record.exchanges = test.exchanges;
        record.level = Level::Pairs;
    }
    context.settings.grade(record.findings);
    name_and_sort(record.findings, context.node);
    node::Recorder recorder(context.anew(context.settings.timeout));
    const NodeInfo info = node::node_info_of(context, checked);
    act::act_alone(*context.open_slurm(), info, std::nullopt, record, recorder);
    node::log_lines_of(recorder.finish(record));
    return {info.facts, record.actions};
}

}  // namespace ibcheck::repair
