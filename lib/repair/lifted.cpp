#include "lifted.hpp"

#include "ibcheck/judge/drain_life.hpp"
#include "ibcheck/repair/follow_up.hpp"
#include "ibcheck/repair/witnesses.hpp"
#include "ibcheck/slurm/notes.hpp"

namespace ibcheck::repair {
namespace {

constexpr std::chrono::hours memory(7 * 24);

// Nothing while it cannot be settled.
std::optional<Findings> look_for(Evidence evidence, const node::CheckContext& context, const node::CheckResult& checked,
                                 rpc::Dialer& dialer) {
    Finding& cause = evidence.finding;
    // Nothing is proven against a port that may still be coming up.
    if (node::node_info_of(context, checked).facts.booting) return std::nullopt;
    // A name that has gone may belong to an adapter that was replaced.
    if (!any_in(checked.ports(), [&](const Port& port) { return port.name() == cause.port; })) return Findings();
    evidence.rate = parse_rate(cause.observed);
    if (const std::optional<std::string> why = judge::why_unproven(evidence, checked.ports(), context.settings)) {
        cause.observed += ", and after its drain was lifted " + *why;
        return Findings{cause};
    }
    if (!cause.convicts()) return Findings();
    if (!claim_follow_up(context, FollowUp{.port = "lifted"})) return std::nullopt;
    const judge::WitnessTest test = test_against_witnesses(context, dialer, {cause.port});
    const Findings convictions = filtered(test.against, [](const Finding& finding) { return finding.convicts(); });
    return !convictions.empty() || contains(test.passed, cause.port) ? std::optional(convictions) : std::nullopt;
}

}  // namespace

Findings look_again(const node::CheckContext& context, const node::CheckResult& checked,
                    const slurm::NodeStatus& status, rpc::Dialer& dialer) {
    const std::optional<Evidence> evidence = slurm::parse_node_comment(status.comment);
    const bool recent = evidence && context.now() - evidence->time <= memory;
    const std::optional<Findings> found = recent ? look_for(*evidence, context, checked, dialer) : Findings();
    Findings findings = found.value_or(Findings());
    context.settings.grade(findings);
    // A fault is looked for again if its drain meets the cap.
    if (found && verdict_of(findings) != Verdict::Fault)
        (void)context.store().change(context.node, [](State& state) { state.lifted = false; });
    return findings;
}

}  // namespace ibcheck::repair
