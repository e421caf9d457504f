// By hand: test this node again, and lift its drain.
#include "ibcheck/repair/resume.hpp"

#include "degraded.hpp"
#include "ibcheck/act/execute.hpp"
#include "ibcheck/act/neighbours.hpp"
#include "ibcheck/judge/drain_life.hpp"
#include "ibcheck/judge/open_faults.hpp"
#include "ibcheck/node/link_quality.hpp"
#include "ibcheck/slurm/notes.hpp"
#include "proof.hpp"

namespace ibcheck::repair {
namespace {

void weigh_afresh(const node::CheckContext& context, node::CheckResult& checked, rpc::Dialer& dialer) {
    // What earlier checks have left is for the proof to settle.
    checked.remembers = false;
    act::weigh_faults(context.anew(context.settings.timeout), dialer, checked, {.afresh = true});
}

// What was proved, or why the node's faults stay open.
Result<std::string> test_again(const node::CheckContext& context, node::CheckResult& checked,
                               const slurm::NodeStatus& status, rpc::Dialer& dialer, bool forget, Record& record) {
    weigh_afresh(context, checked, dialer);
    if (!passes(checked)) return Error{"it did not pass"};
    for (const Finding& cause : forget ? Findings() : judge::faults_to_prove(checked.state)) {
        if (const auto why = judge::why_unproven(cause, checked.ports(), context.settings))
            return Error{*why + "; if that is intended, add --forget"};
    }
    return prove_repair(context, checked, status, dialer, true, record);
}

Action with_result(Action action, Outcome outcome, const std::string& detail) {
    action.outcome = outcome;
    action.detail = detail;
    return action;
}

// For a node in service: one that is degraded, or whose fault met the cap.
Action close_if_proven(const node::CheckContext& context, const node::CheckResult& checked,
                       const Result<std::string>& proof, Action action) {
    const Status closed = proof ? close_faults(context) : proof.error();
    if (!judge::is_degraded(checked.state.faults)) {
        action.detail +=
            closed ? "; its faults are closed: " + *proof : "; its faults stay open: " + closed.error().message;
        return action;
    }
    if (closed) return with_result(action, action.outcome, "it is no longer degraded: " + *proof);
    const std::string why = "it stays in service, degraded: " + closed.error().message;
    return proof ? with_result(action, Outcome::Failed, why)
                 : with_result(action, Outcome::Waived, why + "; --force overrides");
}

Action resume(const node::CheckContext& context, node::CheckResult& checked, const slurm::NodeStatus& status,
              rpc::Dialer& dialer, const ResumeRequest& request, Record& record) {
    Action action = act::decide_resume(status, request.force, checked.state.reason);
    if (action.outcome == Outcome::Foreign) return action;
    const bool is_drained = action.outcome == Outcome::Done;
    if (!request.force && is_drained && hand_over_if_script_failed(context, checked.state, status))
        return with_result(action, Outcome::Foreign, "a Prolog= or Epilog= of the site's has failed on it");
    if (request.degraded) {
        // That opens the faults which no check has met yet.
        weigh_afresh(context, checked, dialer);
        return return_degraded(context, checked, status);
    }
    if (!is_drained && checked.state.faults.empty()) return action;
    Result<std::string> proof = std::string("forced, with no proof");
    if (!request.force) proof = test_again(context, checked, status, dialer, request.forget, record);
    if (!is_drained) return close_if_proven(context, checked, proof, action);
    if (!proof) return with_result(action, Outcome::Waived, proof.error().message + "; --force overrides");
    if (!request.force) return lift_drain(context, checked, *proof);

    action = act::resume_node(*context.open_slurm(), context.node, true, checked.state.reason);
    if (action.outcome != Outcome::Done) return action;
    const Status closed = close_faults(context);
    action.detail = closed ? *proof : *proof + "; " + closed.error().message;
    return action;
}

Record resume_once(node::CheckContext context, rpc::Dialer& dialer, const ResumeRequest& request) {
    act::SlurmView view;
    const Result<slurm::NodeStatus>& status = view.node.emplace(context.open_slurm()->node(context.node));
    const State stored = context.store().read(context.node).value_or({});
    const std::optional<Service> service = view.service(stored.reason);
    context = as_when_drained(context, stored, service);
    const CheckRequest what{
        .kind = CheckKind::Retest, .service = service, .forget = request.forget, .asks_lldpd = true};
    node::CheckResult checked = node::check_node(context.anew(context.settings.timeout), what);
    const std::vector<NewCable> cables = node::add_link_quality(context, checked, true);
    Record record{.event = Event::Resume, .findings = checked.findings, .ports = checked.counted_ports()};
    record.cables = cables;
    const Action action =
        status ? resume(context, checked, *status, dialer, request, record)
               : Action{.kind = ActionKind::Resume, .target = context.node, .detail = status.error().message};
    record.actions = {action};
    return node::Recorder(context).finish(record);
}

}  // namespace

Record run_resume(const node::CheckContext& context, rpc::Dialer& dialer, const ResumeRequest& request) {
    Record first = resume_once(context, dialer, request);
    const bool has_returned = first.actions.front().outcome == Outcome::Done && !request.degraded;
    if (!has_returned || !judge::is_degraded(context.store().read(context.node).value_or({}).faults)) return first;
    // Only the faults of its drain have been put to proof, and whoever mended those may have mended the others too.
    const Record second = resume_once(context.anew(context.settings.timeout), dialer, request);
    if (second.actions.front().in_effect()) first.actions.front().detail = second.actions.front().detail;
    return first;
}

}  // namespace ibcheck::repair
