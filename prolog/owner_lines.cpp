#include "owner_lines.hpp"

#include <fmt/core.h>

namespace ibcheck::prolog {
namespace {

std::string summary(const NodeInfos& infos, const pairtest::PairReport& report, size_t job_size, bool unpaired) {
    size_t ports = 0;
    unsigned ends = 0;
    for (size_t member = 0; member < infos.size(); ++member) {
        ports += infos[member].active_ports;
        ends += report.passed[member];
    }
    const std::string nodes =
        infos.size() == job_size ? count_of(job_size, "node") : fmt::format("{} of {} nodes", infos.size(), job_size);
    if (ports == 0) return "no RDMA port to check on " + nodes;
    if (unpaired) {
        return fmt::format("{} had the loopback test on {}{}", count_of(ports, "port"),
                           infos.size() == 1 ? infos.front().node : nodes,
                           job_size > 1 ? "; each node was checked alone" : "");
    }
    std::string text =
        fmt::format("{}, {}, {} passed", nodes, count_of(ports, "port"), count_of(ends / 2, "RC exchange"));
    if (report.speed.gbps > 0)
        text += fmt::format("; median {:.1f} us, {:.3g} Gb/s", report.speed.microseconds, report.speed.gbps);
    return text;
}

}  // namespace

Findings suspicious_pairs(const act::Situation& situation) {
    const auto is_watched = [&](const std::string& name) {
        const act::NodeCase* node = situation.node(name);
        return node != nullptr && node->facts.mode != Mode::Observe && !node->facts.exempt;
    };
    return filtered(situation.between, [&](const Finding& finding) {
        return finding.severity == Severity::Warn && is_watched(finding.node) && is_watched(finding.peer);
    });
}

std::vector<std::string> owner_lines(const JobCheck& check, const NodeInfos& infos,
                                     const pairtest::GroupVerdict& verdict, const act::Plan& plan, bool tells_result,
                                     bool unpaired) {
    const Findings faults = act::faults_to_tell(plan.faults, check.job.asked());
    if (!faults.empty()) return act::owner_message(faults, plan.actions());
    if (!check.job.asked()) return act::owner_message(suspicious_pairs(verdict.situation), {});
    Findings all = verdict.situation.between;
    for (const NodeInfo& info : infos) append(all, info.findings);
    sort_worst_first(all);
    std::vector<std::string> lines = act::owner_message(all, {});
    if (tells_result) {
        lines.insert(lines.begin(),
                     name_of(verdict_of(all)) + ": " + summary(infos, verdict.report, check.roster.job_size, unpaired));
    }
    return lines;
}

}  // namespace ibcheck::prolog
