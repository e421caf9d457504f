#include "proof.hpp"

#include "ibcheck/act/neighbours.hpp"
#include "ibcheck/base/log.hpp"
#include "ibcheck/judge/drain_life.hpp"
#include "ibcheck/judge/open_faults.hpp"
#include "ibcheck/judge/repaired_rails.hpp"
#include "ibcheck/node/slurmd_log.hpp"
#include "ibcheck/observe/mad/survey.hpp"
#include "ibcheck/repair/witnesses.hpp"
#include "ibcheck/slurm/notes.hpp"

namespace ibcheck::repair {
namespace {

// A Comment has the PCI address and the switch's GUID. A Reason has only names.
bool shows_on_same_leaf(const Finding& cause, const Port& port) {
    const Cable& then = cause.cable;
    const bool is_its_port =
        then.pci.empty() ? cause.port == port.name()
                         : then.pci == port.adapter.pci && ends_with(cause.port, ":" + std::to_string(port.number));
    if (!is_its_port) return false;
    if (!then.switch_guid.empty()) return then.switch_guid == port.neighbour->guid;
    return !then.switch_name.empty() && then.switch_name == port.neighbour->name;
}

// Crossed cables pass every test, since all rails are one fabric, and then slow each job that gets the node. Only a
// cable that has moved counts, because a node may always have been cabled unlike its neighbours.
Findings crossed_cables(const node::CheckContext& context, const node::CheckResult& checked,
                        const slurm::NodeStatus& status, rpc::Dialer& dialer) {
    // A fault that stayed open on a node in service could drain it later.
    if (!checked.state.out_of_service) return {};
    std::vector<Port> ports = checked.ports();
    for (Port& port : ports) {
        if (!mad::neighbour_answers(port, checked.state.fabric)) port.neighbour.reset();
    }
    if (count_where(ports, [](const Port& port) { return port.neighbour.has_value(); }) < 2) return {};
    const std::map<std::string, std::string>& before = checked.state.cabling;
    const std::vector<Port> maybe_moved = filtered(ports, [&](const Port& port) {
        return port.neighbour && (before.count(port.key()) == 0 || before.at(port.key()) != port.neighbour->guid);
    });
    if (maybe_moved.empty()) return {};
    Findings findings =
        judge::judge_repaired_rails(ports, act::signs_of_leaves(context.anew(context.settings.timeout), dialer));
    const auto is_about_any = [](const Finding& finding, const std::vector<Port>& some) {
        return any_in(some, [&](const Port& port) { return port.name() == finding.port; });
    };
    erase_where(findings, [&](const Finding& finding) { return !is_about_any(finding, maybe_moved); });
    // A node that has lost its state knows only the port of its drain. If that was odd already, so may the others be.
    const Finding cause = slurm::evidence_of(status).finding;
    const std::vector<Port> unmoved =
        filtered(maybe_moved, [&](const Port& port) { return before.empty() && shows_on_same_leaf(cause, port); });
    if (any_in(findings, [&](const Finding& finding) { return is_about_any(finding, unmoved); })) return {};
    context.settings.grade(findings);
    return at_least(Severity::Warn, findings);
}

}  // namespace

node::CheckContext as_when_drained(const node::CheckContext& context, const State& state,
                                   const std::optional<Service>& service) {
    if (!service || !context.keeps_state) return context;
    const Evidence noted = service->evidence.value_or(Evidence());
    const bool is_drained = !service->reason.empty();
    if (!is_drained && noted.accepted.empty() && !judge::is_degraded(state.faults)) return context;
    const OpenFault::Stage stage = is_drained ? OpenFault::Stage::Told : OpenFault::Stage::Accepted;
    std::string partition = noted.partition;
    for (const OpenFault& fault : state.faults) {
        if (partition.empty() && fault.stage == stage) partition = fault.evidence.partition;
    }
    node::CheckContext drained = context.in_partition(partition);
    drained.settings.mode = std::min(drained.settings.mode, context.settings.mode);
    return drained.settings.level == Level::Off ? context : drained;
}

bool passes(const node::CheckResult& checked) {
    return !checked.shows_accepted && all_in(checked.findings, [&](const Finding& finding) {
        const OpenFault* fault = finding.drains() ? judge::find_fault(checked.due, finding) : nullptr;
        return finding.severity <= Severity::Warn || (fault != nullptr && fault->is_tolerated());
    });
}

Result<std::string> prove_repair(const node::CheckContext& context, const node::CheckResult& checked,
                                 const slurm::NodeStatus& status, rpc::Dialer& dialer, bool by_hand, Record& record) {
    if (const Findings crossed = crossed_cables(context, checked, status, dialer); !crossed.empty()) {
        append(record.findings, crossed);
        return Error{crossed.front().line() + "; " + crossed.front().action};
    }
    const Findings causes = judge::faults_to_prove(checked.state);
    const bool needs_load = any_in(causes, [](const Finding& cause) { return cause.life().proof == Life::Load; });
    Suspect suspect{.port = causes.empty() ? "" : causes.front().port,
                    .load = needs_load ? judge::load_time(context.settings) : Seconds(0),
                    .allows_load = by_hand};
    for (const Finding& cause : causes) suspect.on_trial.push_back(cause.port);
    const std::vector<Port> ports = filtered(checked.ports(), [&](const Port& port) {
        return contains(suspect.on_trial, port.name()) || !judge::has_accepted_fault(checked.state.faults, port.name());
    });
    judge::WitnessTest test = test_against_witnesses(context, dialer, suspect);
    if (!test.witnesses.empty()) {
        const node::CheckResult after =
            node::check_node(context.anew(context.settings.timeout / 2), {.kind = CheckKind::Counters});
        append(test.against, judge::judge_load(ports, after.ports(), context.settings));
        record.level = Level::Pairs;
    }
    record.exchanges = test.exchanges;
    for (const Finding& finding : test.against) {
        Finding& told = record.findings.emplace_back(finding);
        if (!by_hand && told.drains() && judge::is_accepted(checked.state.faults, told)) told.severity = Severity::Warn;
    }
    append(record.findings, test.slow);
    record.line_rates = test.line_rates;
    Result<std::string> proof = judge::judge_repair(causes, ports, test);
    const std::string cable = causes.empty() ? "" : judge::cable_change(causes.front(), checked.ports());
    if (cable.empty()) return proof;
    if (!proof) return Error{proof.error().message + "; " + cable};
    return cable + "; " + *proof;
}

bool hand_over_if_script_failed(const node::CheckContext& context, const State& state,
                                const slurm::NodeStatus& status) {
    const std::optional<uint64_t> from = state.log_read ? state.log_read : node::slurmd_log_size(context);
    if (!from) return false;
    const std::optional<node::LogReading> reading = node::find_failed_script(context, *from);
    if (!reading) return false;
    if (reading->reason.empty()) {
        (void)context.store().change(context.node, [&](State& stored) { stored.log_read = reading->end; });
        return false;
    }
    if (context.settings.mode == Mode::Observe) return true;
    const Status handed = context.open_slurm()->drain(context.node, reading->reason + "; " + status.reason);
    log_line(handed ? "a script of the site's has failed, so its Reason now begins with " + reading->reason
                    : handed.error().message);
    return true;
}

}  // namespace ibcheck::repair
