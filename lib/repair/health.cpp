// Between and during jobs: test this node, drain it for a fault, or return it once its repair is proven.
#include "ibcheck/repair/health.hpp"

#include "ibcheck/act/execute.hpp"
#include "ibcheck/base/log.hpp"
#include "ibcheck/judge/drain_life.hpp"
#include "ibcheck/judge/repair.hpp"
#include "ibcheck/node/link_quality.hpp"
#include "ibcheck/observe/sysfs/observe.hpp"
#include "ibcheck/slurm/notes.hpp"
#include "lifted.hpp"
#include "mid_job.hpp"
#include "proof.hpp"

namespace ibcheck::repair {
namespace {

bool may_be_drained(const node::CheckContext& context) {
    const Result<State> state = context.store().read(context.node);
    if (!state || !state->node.empty()) return state && judge::must_ask_slurm(*state);
    // The state may have been lost while the node was drained, as it is at each boot of a diskless node. Only a node
    // that has been up for long and has no StateDir has surely never been checked.
    return sysfs::read_uptime(context.machine->tree()).value_or(Seconds(0)) < std::chrono::hours(1) ||
           may_exist(context.settings.state_dir);
}

// What was proved, or why the node stays out.
Result<std::string> may_return(const node::CheckContext& context, const node::CheckResult& checked,
                               const slurm::NodeStatus& status, rpc::Dialer& dialer, Record& record) {
    const Evidence evidence = slurm::evidence_of(status);
    const WallTime now = context.now();
    if (status.maintenance) return Error{"it is under maintenance, or due to reboot"};
    if (const auto why = judge::why_unproven(evidence, checked.ports(), context.settings)) return Error{*why};
    if (const auto why = judge::why_kept_out(checked.state, evidence, context.settings, now)) return Error{*why};
    if (status.busy && judge::needs_traffic(evidence.finding)) return Error{"a job is still running on it"};
    if (!judge::load_can_prove(checked.state, evidence.finding, judge::load_time(context.settings)))
        return Error{"its errors were too rare for a short test to show, and nobody has reseated the cable"};
    Result<std::string> proof = prove_repair(context, checked, evidence.finding, dialer, false, record);
    // Witnesses are troubled again only after another QuietTime.
    if (!proof) (void)context.store().change(context.node, [now](State& state) { state.last_trouble = now; });
    return proof;
}

void return_to_service(const node::CheckContext& context, const node::CheckResult& checked,
                       const slurm::NodeStatus& status, rpc::Dialer& dialer, Record& record) {
    const Result<std::string> proof = may_return(context, checked, status, dialer, record);
    if (!proof) return log_line(context.node + " passes its own tests and stays drained: " + proof.error().message);
    // This reads the node again, since somebody may have drained it for a reason of their own during the test.
    Action action = context.settings.mode != Mode::Observe
                        ? act::resume_node(*context.open_slurm(), context.node, false)
                        : Action{.kind = ActionKind::Resume,
                                 .target = context.node,
                                 .outcome = Outcome::Observed,
                                 .detail = "Mode=observe"};
    if (action.outcome == Outcome::Done) action.detail = *proof;
    record.actions.push_back(action);
}

}  // namespace

Record run_health(node::CheckContext context, rpc::Dialer& dialer, const HealthRequest& request) {
    const std::optional<std::string>& incomplete = context.site->config.incomplete();
    context.keeps_state = !incomplete;
    act::SlurmView view;
    if (context.keeps_state && may_be_drained(context)) view.node = context.open_slurm()->node(context.node);
    const bool silent = view.node && !*view.node;
    const std::optional<bool> out = view.out_of_service();
    node::CheckResult checked =
        node::check_node(context, CheckRequest{.kind = context.keeps_state ? CheckKind::Health : CheckKind::ReadOnly,
                                               .out_of_service = out,
                                               .slurm_silent = silent});
    Record record{.event = Event::Health, .ports = checked.counted_ports()};
    std::vector<JobId> running;
    if (checked.counters_rose && !silent) running = judge_mid_job(context, *context.open_slurm(), checked, record);
    node::add_link_quality(context, checked, context.keeps_state);
    const bool passes = verdict_of(checked.findings) <= Verdict::Warn;
    if (passes && out == false && checked.state.lifted) {
        append(checked.findings, look_again(context, checked, **view.node, dialer));
        // The test may have taken a while, and somebody may have drained the node meanwhile.
        view.node.reset();
    }
    record.findings = checked.findings;
    if (incomplete && !context.site->mistake) {
        Finding& unknown = record.findings.emplace_back(code::check_error(*incomplete));
        unknown.action = "start ibcheck from a script that exports SLURM_CONF, or give it --config";
    }
    if (silent) record.findings.push_back(code::check_error(view.node->error().message));

    NodeInfo info = node::node_info_of(context, checked);
    // Whoever runs it by hand may just have made room under the cap.
    info.facts.cap_reached = info.facts.cap_reached && request.periodic;
    node::Recorder recorder(context);
    const auto drains = [](const Finding& finding) { return finding.drains(); };
    if (request.patient && any_in(checked.findings, drains) && !any_in(of_counters(checked.findings), drains)) {
        record.actions.push_back({.kind = ActionKind::Drain,
                                  .target = context.node,
                                  .outcome = Outcome::Waived,
                                  .detail = "the fault has not yet lasted for QuietTime"});
        return recorder.finish(record);
    }
    const std::unique_ptr<slurm::Scheduler> scheduler = context.open_slurm();
    act::act_alone(*scheduler, info, std::nullopt, record, recorder, view);
    for (const JobId job : context.settings.mode == Mode::Observe ? std::vector<JobId>() : running)
        act::annotate_job(*scheduler, job, of_counters(checked.findings));
    if (view.node && !silent && slurm::drained_by_us(**view.node) && verdict_of(record.findings) <= Verdict::Warn)
        return_to_service(context, checked, **view.node, dialer, record);
    return recorder.finish(record);
}

}  // namespace ibcheck::repair
