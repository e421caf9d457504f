// By hand: test this node again, and lift its drain.
#include "ibcheck/act/execute.hpp"
#include "ibcheck/epilog/epilog.hpp"

namespace ibcheck::epilog {

Record run_resume(const node::CheckContext& context, slurm::Scheduler& scheduler, bool force, bool forget) {
    const node::CheckResult checked = node::check_node(context, {.kind = CheckKind::Retest, .forget = forget});
    Record record{.event = Event::Resume, .findings = checked.findings, .ports = checked.counted_ports()};
    const Action refusal{.kind = ActionKind::Resume,
                         .target = context.node,
                         .outcome = Outcome::Waived,
                         .detail = "it did not pass; --force overrides"};
    record.actions = {verdict_of(record.findings) <= Verdict::Warn || force
                          ? act::resume_node(scheduler, context.node, force)
                          : refusal};
    return node::Recorder(context, record).finish(record);
}

}  // namespace ibcheck::epilog
