// Between and during jobs: test this node, drain it for a fault, or return it once the fault has gone.
#include "ibcheck/act/execute.hpp"
#include "ibcheck/base/log.hpp"
#include "ibcheck/epilog/epilog.hpp"
#include "ibcheck/judge/drain_life.hpp"
#include "ibcheck/observe/sysfs/observe.hpp"

namespace ibcheck::epilog {
namespace {

bool may_be_drained(const node::CheckContext& context) {
    const Result<State> state = context.store->read(context.node);
    if (!state || !state->node.empty()) return state && judge::must_ask_slurm(*state);
    // The state may have been lost while the node was drained, as it is at each boot of a diskless node. Only a node
    // that has been up for long and has no StateDir has surely never been checked.
    return sysfs::read_uptime(sysfs::Tree()).value_or(Seconds(0)) < std::chrono::hours(1) ||
           may_exist(context.settings.state_dir);
}

Actions return_to_service(const node::CheckContext& context, const node::CheckResult& checked,
                          const slurm::NodeStatus& status, slurm::Scheduler& scheduler) {
    const Evidence evidence = slurm::evidence_of(status);
    std::optional<std::string> why = judge::why_unproven(evidence, checked.ports(), context.settings);
    if (!why) why = judge::why_kept_out(checked.state, evidence, context.settings, wall_now());
    if (status.maintenance) why = "it is under maintenance, or due to reboot";
    if (why) log_line(context.node + " passes its tests and stays drained: " + *why);
    if (why) return {};
    if (context.settings.mode == Mode::Observe)
        return {{.kind = ActionKind::Resume,
                 .target = context.node,
                 .outcome = Outcome::Observed,
                 .detail = "Mode=observe"}};
    // This reads the node again, since somebody may have drained it for a reason of their own during the test.
    return {act::resume_node(scheduler, context.node, false)};
}

}  // namespace

Record run_health(const node::CheckContext& context, slurm::Scheduler& scheduler, const HealthOptions& options) {
    act::SlurmView view;
    if (context.keeps_state && may_be_drained(context)) view.node = scheduler.node(context.node);
    const bool silent = view.node && !*view.node;
    const node::CheckResult checked =
        node::check_node(context, {.kind = context.keeps_state ? CheckKind::Health : CheckKind::ReadOnly,
                                   .out_of_service = view.out_of_service(),
                                   .slurm_silent = silent});
    Record record{.event = Event::Health, .findings = checked.findings, .ports = checked.counted_ports()};
    if (options.settings_unknown) record.findings.push_back(*options.settings_unknown);
    if (silent) record.findings.push_back(code::check_error(view.node->error().message));

    NodeInfo info = node::node_info_of(context, checked);
    // Whoever runs it by hand may just have made room under the cap.
    info.facts.cap_reached = info.facts.cap_reached && options.periodic;
    node::Recorder recorder(context, record);
    act::act_alone(scheduler, info, std::nullopt, record, recorder, view);
    if (view.node && !silent && slurm::drained_by_us(**view.node) && verdict_of(record.findings) <= Verdict::Warn) {
        for (const Action& action : return_to_service(context, checked, **view.node, scheduler))
            record.actions.push_back(action);
    }
    return recorder.finish(record);
}

}  // namespace ibcheck::epilog
