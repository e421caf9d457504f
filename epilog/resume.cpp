// By hand: test this node again, and lift its drain.
#include "ibcheck/act/execute.hpp"
#include "ibcheck/epilog/epilog.hpp"

namespace ibcheck {

Record run_resume(const CheckContext& context, Scheduler& scheduler, bool force, bool forget) {
    const CheckResult checked = check_node(context, {.kind = CheckKind::Retest, .forget = forget});
    Record record{.event = Event::Resume, .findings = checked.findings, .ports = checked.counted_ports()};
    const Action refusal{.kind = ActionKind::Resume,
                         .target = context.node,
                         .outcome = Outcome::Waived,
                         .detail = "it did not pass; --force overrides"};
    record.actions = {
        verdict_of(record.findings) <= Verdict::Warn || force ? resume_node(scheduler, context.node, force) : refusal};
    return Recorder(context, record).finish(record);
}

}  // namespace ibcheck
