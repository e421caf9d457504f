#include "ibcheck/pairtest/whole_sweep.hpp"

#include <fmt/core.h>

#include "ibcheck/base/log.hpp"
#include "ibcheck/judge/peers.hpp"
#include "ibcheck/pairtest/group_check.hpp"
#include "ibcheck/pairtest/live_group.hpp"
#include "ibcheck/pairtest/roster.hpp"
#include "ibcheck/pairtest/sweep.hpp"

namespace ibcheck::pairtest {
namespace {

using Absences = std::map<std::string, std::string>;  // why, by node

void show_progress(size_t round, size_t rounds, size_t failed) {
    if (round % (rounds / 20 + 1) == 0 || round == rounds)
        log_line(fmt::format("round {} of {}, {} failed", round, rounds, count_of(failed, "pair")));
}

Schedule schedule_of_sweep(Seconds timeout, size_t nodes) {
    const Deadline start = Deadline::in(Seconds(0));
    const Deadline end = start + timeout * static_cast<double>(nodes + 8);
    return {.start = start,
            .last_offer = start + timeout * 2,
            .last_round = end - timeout,
            .end = end,
            .step_limit = timeout / 3};
}

// Nothing if fewer than two nodes came.
std::optional<Sweep> sweep_one_group(const node::CheckContext& context, rpc::Peers& peers,
                                     const std::vector<std::string>& nodes, Absences& absent) {
    GroupCheck check(peers, Invitation{.purpose = Purpose::Sweep, .driver = context.node},
                     schedule_of_sweep(context.settings.timeout, nodes.size()));
    check.invite(nodes, rpc::Peers::Presence::Unknown);
    absent.merge(check.absent);
    if (check.infos().size() < 2) {
        for (const NodeInfo& info : check.infos()) absent[info.node] = "no other node was left for it";
        check.release();
        return std::nullopt;
    }
    LiveGroup live(check);
    Sweep sweep = sweep_group(live, show_progress);
    append(sweep.findings, check.absences());
    append(sweep.findings, judge::judge_peers(check.infos()));
    context.settings.grade(sweep.findings);
    for (const NodeInfo& info : check.infos()) append(sweep.findings, info.findings);
    check.release();
    return sweep;
}

Sweep merge(const std::vector<Sweep>& parts, const Absences& absent) {
    Sweep whole;
    std::vector<std::string> nodes;
    std::vector<double> latencies, bandwidths;
    for (const Sweep& part : parts) {
        append(nodes, HostList::parse(part.nodes).value_or({}).expand());
        append(whole.rails, part.rails);
        append(whole.findings, part.findings);
        append(whole.line_rates, part.line_rates);
        if (part.speed.gbps <= 0) continue;
        latencies.push_back(part.speed.microseconds);
        bandwidths.push_back(part.speed.gbps);
    }
    std::map<std::string, std::vector<std::string>> by_cause;
    for (const auto& [node, why] : absent) by_cause[why].push_back(node);
    for (const auto& [cause, names] : by_cause) {
        Finding& finding = whole.findings.emplace_back(
            code::peer_absent(fmt::format("{} took no part: {}", compress_names(names), cause)));
        finding.action = "run ibcheck status on them, and sweep them when they answer";
    }
    sort_worst_first(whole.findings);
    whole.nodes = compress_names(nodes);
    whole.speed = {median_of(latencies), median_of(bandwidths)};
    return whole;
}

}  // namespace

Result<Sweep> sweep_nodes(const node::CheckContext& context, rpc::Cluster& cluster, const std::string& list,
                          size_t group_size) {
    const Result<std::vector<slurm::NodeStatus>> chosen = cluster.select(list);
    if (!chosen) return Error{"--nodes: " + chosen.error().message};
    if (chosen->size() < 2) return Error{fmt::format("a sweep takes 2 nodes or more, not {}", chosen->size())};
    Absences absent;
    std::vector<std::string> nodes;
    for (const slurm::NodeStatus& node : *chosen) {
        const std::optional<Error> obstacle = cluster.obstacle(node);
        if (obstacle) absent[node.name] = obstacle->message;
        if (!obstacle) nodes.push_back(node.name);
    }
    std::sort(nodes.begin(), nodes.end(), natural_less);
    const Groups groups = deal_into_groups(nodes, group_size);
    std::vector<Sweep> parts;
    for (size_t i = 0; i < groups.size(); ++i) {
        if (groups.size() > 1)
            log_line(fmt::format("group {} of {}: {}", i + 1, groups.size(), count_of(groups[i].size(), "node")));
        if (auto part = sweep_one_group(context, cluster.peers, groups[i], absent)) parts.push_back(std::move(*part));
    }
    return merge(parts, absent);
}

}  // namespace ibcheck::pairtest
