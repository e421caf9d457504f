#include "ibcheck/act/owner_message.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "ibcheck/base/hostlist.hpp"

namespace ibcheck::act {

bool is_stopped(const Actions& actions) {
    return any_in(actions, [](const Action& action) { return action.is_stop() && action.in_effect(); });
}

Findings faults_to_tell(const Faults& faults, bool asked) {
    Faults told = filtered(faults, [asked](const Fault& fault) {
        return asked || (fault.mode != Mode::Observe && fault.cause != Cause::Exempt);
    });
    // Only a few are shown, and a node that is to blame matters most.
    std::stable_partition(told.begin(), told.end(), [](const Fault& fault) { return fault.cause == Cause::Proven; });
    Findings findings;
    for (const Fault& fault : told) findings.push_back(fault.finding());
    return findings;
}

std::vector<std::string> owner_message(const Findings& findings, const Actions& actions) {
    std::vector<std::string> lines;
    for (size_t i = 0; i < std::min(findings.size(), findings_shown); ++i) {
        const Finding& finding = findings[i];
        lines.push_back(printable(fmt::format("{}{} {} [{}]", finding.severity == Severity::Fault ? "" : "warning: ",
                                              finding.node, finding.detail(), finding.code)));
    }
    if (findings.size() > findings_shown) lines.push_back(fmt::format("and {} more", findings.size() - findings_shown));
    std::vector<std::string> drained;
    std::vector<std::string> actions_done;
    for (const Action& action : actions) {
        // What was decided about a node is the administrators' business, unless it happened.
        if (action.kind == ActionKind::Drain && action.in_effect()) {
            drained.push_back(action.target);
        } else if (action.in_effect() || action.is_stop()) {
            actions_done.push_back(action.sentence());
        }
    }
    if (!drained.empty())
        actions_done.insert(actions_done.begin(),
                            compress_names(drained) + (drained.size() == 1 ? " is drained" : " are drained"));
    if (actions_done.empty()) return lines;
    const bool resubmit = actions.back().kind == ActionKind::Fail && actions.back().outcome == Outcome::Done;
    lines.push_back(join(actions_done, "; ") + (resubmit ? " before it started. Please submit it again." : "."));
    return lines;
}

}  // namespace ibcheck::act
