#include "ibcheck/epilog/epilog.hpp"

#include "ibcheck/act/execute.hpp"
#include "ibcheck/base/log.hpp"

namespace ibcheck {
namespace {

std::optional<bool> out_of_service(const SlurmView::Answer<NodeStatus>& status) {
    if (!status || !*status) return std::nullopt;
    return (*status)->drained || (*status)->down || (*status)->maintenance;
}

Record record_of(const CheckResult& checked, Event event) {
    Record record;
    record.event = event;
    record.findings = checked.findings;
    record.changes = checked.changes;
    record.ports = checked.counted_ports();
    return record;
}

// Stores the record, and then drains this node if it has a fault.
void drain_for_faults(Record& record, const CheckContext& context, const NodeFacts& facts, const SlurmView& view,
                      Scheduler& scheduler, Recorder& recorder) {
    Situation situation;
    NodeCase& node = situation.nodes.emplace_back();
    node.name = context.node;
    node.facts = facts;
    node.findings = record.findings;
    situation.time = wall_now();
    situation.found_in = record.job;
    const Faults faults = classify(situation);
    if (faults.empty()) return;
    Record draft = record;
    add_pending(draft.findings, context.node, faults);
    recorder.store(draft);
    const Plan plan = act(scheduler, situation, view);
    add_pending(record.findings, context.node, plan.faults);
    record.actions = plan.actions();
}

void return_to_service(Record& record, const CheckContext& context, const CheckResult& checked,
                       const NodeStatus& status, Scheduler& scheduler) {
    const std::optional<std::string> why = status.maintenance
                                               ? "it is under maintenance, or due to reboot"
                                               : checked.why_kept_out(evidence_of(status), context.settings);
    if (why) {
        log_line(context.node + " passes its tests and stays drained: " + *why);
    } else if (context.settings.mode == Mode::Observe) {
        record.actions.push_back({ActionKind::Resume, context.node, Outcome::Observed, "Mode=observe"});
    } else {
        // It reads the node again, since somebody may have drained it for a reason of their own during the test.
        record.actions.push_back(resume_node(scheduler, context.node, false));
    }
}

}  // namespace

Record run_epilog(const CheckContext& context, const Job& job, Scheduler& scheduler, Recorder& recorder) {
    SlurmView view;
    // Only a node that was drained while this job ran has to ask whether it has been resumed since.
    if (recall_state(context).out_of_service) view.node = scheduler.node(context.node);
    Request request;
    request.kind = CheckKind::JobEnd;
    request.job = job.id;
    request.out_of_service = out_of_service(view.node);
    request.started_at = RunDir(job.id).take_start();
    const CheckResult checked = inspect(context, request);
    Record record = record_of(checked, Event::Epilog);
    record.job = job.id;
    record.attempt = job.attempt;
    // Nothing goes to the AdminComment, because Slurm refuses any update of a job that has ended.
    drain_for_faults(record, context, checked.facts(context.settings), view, scheduler, recorder);
    return recorder.finish(record);
}

Record run_health(const CheckContext& context, Scheduler& scheduler, const HealthOptions& options) {
    SlurmView view;
    if (!options.settings_unknown && must_ask_slurm(context)) view.node = scheduler.node(context.node);
    Request request;
    request.kind = context.keeps_state ? CheckKind::Health : CheckKind::ReadOnly;
    request.slurm_silent = view.node && !*view.node;
    request.out_of_service = out_of_service(view.node);
    const CheckResult checked = inspect(context, request);
    Record record = record_of(checked, Event::Health);
    if (options.settings_unknown) record.findings.push_back(*options.settings_unknown);
    if (view.node && !*view.node) record.findings.push_back(code::check_error(view.node->error().message));
    NodeFacts facts = checked.facts(context.settings);
    // Whoever runs it by hand may just have made room under the cap.
    facts.cap_reached = facts.cap_reached && options.periodic;
    Recorder recorder(context, record);
    drain_for_faults(record, context, facts, view, scheduler, recorder);
    if (view.node && *view.node && drained_by_us(**view.node) && verdict_of(record.findings) <= Verdict::Warn)
        return_to_service(record, context, checked, **view.node, scheduler);
    return recorder.finish(record);
}

Record run_resume(const CheckContext& context, Scheduler& scheduler, bool force, bool forget) {
    Request request;
    request.kind = CheckKind::Retest;
    request.forget = forget;
    Record record = record_of(inspect(context, request), Event::Resume);
    Recorder recorder(context, record);
    const bool passed = verdict_of(record.findings) <= Verdict::Warn;
    record.actions = {passed || force ? resume_node(scheduler, context.node, force)
                                      : Action{ActionKind::Resume, context.node, Outcome::Waived,
                                               "it did not pass; --force overrides"}};
    return recorder.finish(record);
}

}  // namespace ibcheck
