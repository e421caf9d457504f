#include "ibcheck/epilog/epilog.hpp"

#include "ibcheck/act/execute.hpp"
#include "ibcheck/base/log.hpp"

namespace ibcheck {
namespace {

std::optional<bool> out_of_service(const SlurmView::Answer<NodeStatus>& status) {
    if (!status || !*status) return std::nullopt;
    return (*status)->drained || (*status)->down || (*status)->maintenance;
}

Record record_of(const Inspection& inspection, Event event) {
    Record record;
    record.event = event;
    record.findings = inspection.findings;
    record.changes = inspection.changes;
    record.ports = inspection.counted_ports();
    return record;
}

// Stores the record, and then drains this node if it has a fault.
void drain_for_faults(Record& record, const Site& site, const Standing& standing, const SlurmView& view,
                      Scheduler& scheduler, Recorder& recorder) {
    Situation situation;
    NodeCase& node = situation.nodes.emplace_back();
    node.name = site.node;
    node.standing = standing;
    node.findings = record.findings;
    situation.time = wall_now();
    situation.found_in = record.job;
    const Faults faults = classify(situation);
    if (faults.empty()) return;
    Record draft = record;
    add_pending(draft.findings, site.node, faults);
    recorder.store(draft);
    const Plan plan = act(scheduler, situation, view);
    add_pending(record.findings, site.node, plan.faults);
    record.actions = plan.actions();
}

void return_to_service(Record& record, const Site& site, const Inspection& inspection, const NodeStatus& status,
                       Scheduler& scheduler) {
    const std::optional<std::string> why = status.maintenance ? "it is under maintenance, or due to reboot"
                                                              : inspection.why_held(evidence_of(status), site.settings);
    if (why) {
        log_line(site.node + " passes its tests and stays drained: " + *why);
    } else if (site.settings.mode == Mode::Observe) {
        record.actions.push_back({Deed::Resume, site.node, Outcome::Observed, "Mode=observe"});
    } else {
        // It reads the node again, since somebody may have drained it for a reason of their own during the test.
        record.actions.push_back(resume_node(scheduler, site.node, false));
    }
}

}  // namespace

Record run_epilog(const Site& site, const Job& job, Scheduler& scheduler, Recorder& recorder) {
    SlurmView view;
    // Only a node that was drained while this job ran has to ask whether it has been resumed since.
    if (recall_state(site).held) view.node = scheduler.node(site.node);
    Request request;
    request.occasion = Occasion::JobEnd;
    request.job = job.id;
    request.out_of_service = out_of_service(view.node);
    request.started_at = Mailbox(job.id).take_start();
    const Inspection inspection = inspect(site, request);
    Record record = record_of(inspection, Event::Epilog);
    record.job = job.id;
    record.attempt = job.attempt;
    // Nothing goes to the AdminComment, because Slurm refuses any update of a job that has ended.
    drain_for_faults(record, site, inspection.standing(site.settings), view, scheduler, recorder);
    return recorder.finish(record);
}

Record run_health(const Site& site, Scheduler& scheduler, const HealthOptions& options) {
    SlurmView view;
    if (!options.settings_unknown && must_ask_slurm(site)) view.node = scheduler.node(site.node);
    Request request;
    request.occasion = site.keeps_state ? Occasion::Health : Occasion::Look;
    request.slurm_silent = view.node && !*view.node;
    request.out_of_service = out_of_service(view.node);
    const Inspection inspection = inspect(site, request);
    Record record = record_of(inspection, Event::Health);
    if (options.settings_unknown) record.findings.push_back(*options.settings_unknown);
    if (view.node && !*view.node) record.findings.push_back(code::check_error(view.node->error().message));
    Standing standing = inspection.standing(site.settings);
    // Whoever runs it by hand may just have made room under the cap.
    standing.cap_reached = standing.cap_reached && options.periodic;
    Recorder recorder(site, record);
    drain_for_faults(record, site, standing, view, scheduler, recorder);
    if (view.node && *view.node && held_by_us(**view.node) && verdict_of(record.findings) <= Verdict::Warn)
        return_to_service(record, site, inspection, **view.node, scheduler);
    return recorder.finish(record);
}

Record run_resume(const Site& site, Scheduler& scheduler, bool force, bool forget) {
    Request request;
    request.occasion = Occasion::Retest;
    request.forget = forget;
    Record record = record_of(inspect(site, request), Event::Resume);
    Recorder recorder(site, record);
    const bool passed = verdict_of(record.findings) <= Verdict::Warn;
    record.actions = {passed || force
                          ? resume_node(scheduler, site.node, force)
                          : Action{Deed::Resume, site.node, Outcome::Waived, "it did not pass; --force overrides"}};
    return recorder.finish(record);
}

}  // namespace ibcheck
