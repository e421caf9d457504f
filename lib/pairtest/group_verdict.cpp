#include "ibcheck/pairtest/group_verdict.hpp"

#include "ibcheck/pairtest/live_group.hpp"

namespace ibcheck::pairtest {
namespace {

std::vector<act::NodeCase> cases_of(const NodeInfos& infos, const PairReport& report) {
    std::vector<act::NodeCase> nodes;
    for (const NodeInfo& info : infos)
        nodes.push_back({.name = info.node, .facts = info.facts, .findings = info.findings});
    for (const PortRef port : report.working) nodes[port.member].passed.push_back(port_of(infos, port).name);
    for (const PortRef port : report.isolated) nodes[port.member].isolated.push_back(port_of(infos, port).name);
    return nodes;
}

std::vector<MemberResult> share_out(const act::Situation& situation, const act::Faults& faults,
                                    const Actions& actions) {
    std::vector<MemberResult> results;
    for (const act::NodeCase& node : situation.nodes) {
        MemberResult& result = results.emplace_back();
        result.findings = concerning(node.name, situation.between);
        act::add_pending(result.findings, node.name, faults);
        std::copy_if(actions.begin(), actions.end(), std::back_inserter(result.actions), [&](const Action& action) {
            return action.kind != ActionKind::Drain || action.target == node.name;
        });
        result.carryover = act::carryover_of(node, faults);
    }
    return results;
}

}  // namespace

GroupVerdict GroupVerdict::of(GroupCheck& members, WallTime now, JobId job, Level level, uint32_t seed,
                              const Findings& differences) {
    LiveGroup live(members);
    GroupVerdict verdict{.report = test_pairs(live, level, seed)};
    act::Situation& situation = verdict.situation;
    situation = act::Situation{.nodes = cases_of(members.infos(), verdict.report), .time = now, .found_in = job};
    Findings tested = verdict.report.findings;
    append(tested, members.absences());
    situation.between = act::grade_for_group(situation.nodes, tested, differences);
    verdict.faults = act::classify(situation);
    return verdict;
}

void GroupVerdict::have_stored(GroupCheck& members, bool asks_slurm) const {
    const std::vector<MemberResult> drafts = share_out(situation, faults, {});
    std::map<size_t, MemberResult> due;
    for (size_t member = 0; member < drafts.size(); ++member) {
        const bool has_findings = !drafts[member].findings.empty() || !situation.nodes[member].findings.empty();
        if ((asks_slurm && has_findings) || drafts[member].carryover.cleared) due[member] = drafts[member];
    }
    members.have_stored(due);
}

std::vector<MemberResult> GroupVerdict::results(const act::Plan& plan) const {
    std::vector<MemberResult> shares = share_out(situation, plan.faults, plan.actions());
    for (size_t member = 0; member < shares.size(); ++member) shares[member].exchanges = report.passed[member];
    for (const auto& [member, follow_up] : report.follow_ups) shares[member].follow_up = follow_up;
    return shares;
}

}  // namespace ibcheck::pairtest
