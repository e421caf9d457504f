#include "ibcheck/pairtest/sweep.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "ibcheck/base/environment.hpp"
#include "ibcheck/base/log.hpp"
#include "ibcheck/group/session.hpp"
#include "ibcheck/judge/peers.hpp"
#include "ibcheck/pairtest/live_group.hpp"
#include "ibcheck/report/write/node.hpp"
#include "ibcheck/report/write/sweep.hpp"
#include "ibcheck/slurm/conf.hpp"
#include "setup.hpp"

namespace ibcheck::cli {
namespace {

// A leader holds a descriptor for each.
constexpr size_t max_sweep_nodes = 400;

// Sorted, so that all agree on the leader however each was given the list.
Result<std::vector<std::string>> nodes_to_sweep(const Options& options, const std::string& self) {
    const std::string wanted = options.nodes.empty() ? variable("SLURM_STEP_NODELIST") : options.nodes;
    if (wanted.empty()) return Error{"name the nodes with --nodes, or start the sweep with srun"};
    const Result<HostList> list = HostList::parse(wanted);
    if (!list) return Error{"--nodes: " + list.error().message};
    std::vector<std::string> nodes = list->expand();
    std::sort(nodes.begin(), nodes.end(), natural_less);
    nodes.erase(std::unique(nodes.begin(), nodes.end()), nodes.end());
    if (nodes.size() < 2 || nodes.size() > max_sweep_nodes)
        return Error{fmt::format("a sweep takes 2 to {} nodes, not {}", max_sweep_nodes, nodes.size())};
    if (!list->contains(self))
        return Error{self + " is not among the nodes; start the sweep on each of them, with clush or srun"};
    return nodes;
}

void show_progress(size_t round, size_t rounds, size_t failed) {
    if (round % (rounds / 20 + 1) == 0 || round == rounds)
        log_line(fmt::format("round {} of {}, {} failed", round, rounds, count_of(failed, "pair")));
}

// The same on every node and in every release.
uint32_t hash_of(const std::string& text) {
    uint32_t hash = 5381;
    for (const char letter : text) hash = hash * 33 + static_cast<unsigned char>(letter);
    return hash;
}

// A parallel shell starts its nodes less evenly than slurmd does, so the window is a whole Timeout.
group::GroupParams params_of(const node::CheckContext& context, const std::vector<std::string>& nodes) {
    const Seconds timeout = context.settings.timeout;
    const uint32_t number = hash_of(join(nodes, ","));
    const Deadline end = context.deadline + timeout * static_cast<double>(nodes.size() + 6);
    return {.name = fmt::format("sweep {}", number),
            .number = number,
            .nodes = nodes,
            .self = context.node,
            .ports = context.settings.port_range,
            .start = context.start,
            .window = timeout,
            .step_limit = timeout / 3,
            .last_node_info = context.deadline + timeout * 2,
            .last_round = end - timeout,
            .end = end};
}

std::vector<group::MemberResult> lead_sweep(group::Members& members, const config::Settings& settings, Sweep& sweep) {
    pairtest::LiveGroup live(members);
    sweep = pairtest::sweep_group(live, show_progress);
    append(sweep.findings, members.absences());
    append(sweep.findings, judge::judge_peers(members.infos()));
    settings.grade(sweep.findings);
    std::vector<group::MemberResult> results;
    for (const NodeInfo& info : members.infos()) results.push_back({.findings = concerning(info.node, sweep.findings)});
    for (const NodeInfo& info : members.infos()) append(sweep.findings, info.findings);
    sort_worst_first(sweep.findings);
    return results;
}

// This node's own findings. `whole` is filled in on the node that leads.
Findings take_part(const node::CheckContext& context, const group::GroupParams& params, std::optional<Sweep>& whole) {
    group::GroupSession session(
        params, [&](group::Members& members) { return lead_sweep(members, context.settings, whole.emplace()); });
    node::CheckResult checked = node::check_node(context, {});
    append(checked.findings, node::unpaired_ports(checked, std::nullopt));
    name_and_sort(checked.findings, context.node);
    NodeInfo info = node::node_info_of(context, checked);
    if (const Result<slurm::SlurmConf> conf = slurm::SlurmConf::load()) node::add_topology(info, checked, *conf);
    const std::optional<group::MemberResult> result =
        session.attend(info, pairtest::worker_for(info, checked.endpoints, checked.ports()));
    append(checked.findings, result ? result->findings : Findings{session.failure()});
    return checked.findings;
}

}  // namespace

Exit sweep_command(const Options& options) {
    const Result<node::CheckContext> context = load_own_context(options);
    if (!context) return context.error();
    const Result<std::vector<std::string>> nodes = nodes_to_sweep(options, context->node);
    if (!nodes) return nodes.error();
    if (geteuid() != 0) return Error{"sweep must run as root on each node"};
    const Result<slurm::SlurmConf> slurm = slurm::SlurmConf::load();
    const auto authenticator = group::open_munge(slurm ? slurm->munge_socket() : "");
    if (!authenticator) return authenticator.error();
    group::GroupParams params = params_of(*context, *nodes);
    params.authenticator = *authenticator;
    params.address_of = [&](const std::string& node) {
        const Result<slurm::NodeStatus> status =
            slurm ? open_slurm(Deadline::in(context->settings.timeout))->node(node) : slurm.error();
        return status ? status->address : "";
    };

    std::optional<Sweep> whole;
    const Findings own = take_part(*context, params, whole);
    if (!whole) {
        // The leader has the rest.
        for (const Finding& finding : own) {
            if (finding.severity == Severity::Unknown) log_line(finding.line());
        }
        return exit_status(verdict_of(own));
    }
    options.json ? print(report::sweep_json(*whole)) : print(report::sweep_text(*whole, report::Terminal::of_stdout()));
    if (!options.html.empty()) {
        if (const Status written = write_page(options.html, report::sweep_html(*whole)); !written)
            return written.error();
        log_line(fmt::format("the heat map is in {} on {}", options.html, context->node));
    }
    return exit_status(verdict_of(whole->findings));
}

}  // namespace ibcheck::cli
