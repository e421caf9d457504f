// By hand: test this node again, and lift its drain.
#include "ibcheck/repair/resume.hpp"

#include "ibcheck/act/execute.hpp"
#include "ibcheck/judge/drain_life.hpp"
#include "ibcheck/node/link_quality.hpp"
#include "ibcheck/slurm/notes.hpp"
#include "proof.hpp"

namespace ibcheck::repair {
namespace {

// What was proved, or why the node stays out.
Result<std::string> test_again(const node::CheckContext& context, const node::CheckResult& checked, rpc::Dialer& dialer,
                               bool forget, Record& record) {
    if (verdict_of(record.findings) > Verdict::Warn) return Error{"it did not pass"};
    const Result<slurm::NodeStatus> status = context.open_slurm()->node(context.node);
    if (!status) return status.error();
    if (act::decide_resume(*status, false).outcome == Outcome::Foreign) return std::string();
    // A fault that met the cap has drained nothing, and a resume would make the node forget it.
    const std::optional<Evidence> evidence = status->drained ? slurm::evidence_of(*status) : checked.state.pending;
    if (!evidence) return std::string();
    if (const auto why = judge::why_unproven(*evidence, checked.ports(), context.settings); why && !forget)
        return Error{*why + "; if that is intended, add --forget"};
    return prove_repair(context, checked, evidence->finding, dialer, true, record);
}

}  // namespace

Record run_resume(const node::CheckContext& context, rpc::Dialer& dialer, const ResumeRequest& request) {
    const auto [force, forget] = request;
    node::CheckResult checked = node::check_node(context, {.kind = CheckKind::Retest, .forget = forget});
    node::add_link_quality(context, checked, true);
    Record record{.event = Event::Resume, .findings = checked.findings, .ports = checked.counted_ports()};
    const Result<std::string> proof =
        force ? std::string("forced, with no proof") : test_again(context, checked, dialer, forget, record);
    Action action = proof ? act::resume_node(*context.open_slurm(), context.node, force)
                          : Action{.kind = ActionKind::Resume,
                                   .target = context.node,
                                   .outcome = Outcome::Waived,
                                   .detail = proof.error().message + "; --force overrides"};
    if (action.outcome == Outcome::Done) action.detail = *proof;
    record.actions = {action};
    return node::Recorder(context).finish(record);
}

}  // namespace ibcheck::repair
