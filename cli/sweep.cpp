#include "ibcheck/pairtest/sweep.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "ibcheck/base/environment.hpp"
#include "ibcheck/base/log.hpp"
#include "ibcheck/report/write/node.hpp"
#include "ibcheck/report/write/sweep.hpp"
#include "ibcheck/slurm/conf.hpp"
#include "setup.hpp"

namespace ibcheck {
namespace {

// Sorted, so that all agree on the leader however each was given the list.
Result<std::vector<std::string>> nodes_to_sweep(const Options& options, const std::string& self) {
    const std::string wanted = options.nodes.empty() ? variable("SLURM_STEP_NODELIST") : options.nodes;
    if (wanted.empty()) return Error{"name the nodes with --nodes, or start the sweep with srun"};
    const Result<HostList> list = HostList::parse(wanted);
    if (!list) return Error{"--nodes: " + list.error().message};
    std::vector<std::string> nodes = list->expand();
    std::sort(nodes.begin(), nodes.end(), natural_less);
    nodes.erase(std::unique(nodes.begin(), nodes.end()), nodes.end());
    if (nodes.size() < 2 || nodes.size() > max_sweep_nodes) {
        return Error{fmt::format("a sweep takes 2 to {} nodes, not {}", max_sweep_nodes, nodes.size())};
    }
    if (!list->contains(self))
        return Error{self + " is not among the nodes; start the sweep on each of them, with clush or srun"};
    return nodes;
}

void show_progress(size_t round, size_t rounds, size_t failed) {
    if (round % (rounds / 20 + 1) == 0 || round == rounds)
        log_line(fmt::format("round {} of {}, {} failed", round, rounds, count_of(failed, "pair")));
}

}  // namespace

Exit sweep_command(const Options& options) {
    const Result<CheckContext> context = load_own_context(options);
    if (!context) return context.error();
    const Result<std::vector<std::string>> nodes = nodes_to_sweep(options, context->node);
    if (!nodes) return nodes.error();
    if (geteuid() != 0) return Error{"sweep must run as root on each node"};
    const Result<SlurmConf> slurm = SlurmConf::load();
    const auto authenticator = open_munge(slurm ? slurm->munge_socket() : "");
    if (!authenticator) return authenticator.error();
    const auto address_of = [&](const std::string& node) {
        const Result<NodeStatus> status =
            slurm ? open_slurm(Deadline::in(context->settings.timeout))->node(node) : slurm.error();
        return status ? status->address : "";
    };

    const SweepPart part = run_sweep(*context, *nodes, *authenticator, address_of, show_progress);
    if (!part.whole) {
        // The leader has the rest.
        for (const Finding& finding : part.own) {
            if (finding.severity == Severity::Unknown) log_line(finding.line());
        }
        return exit_status(verdict_of(part.own));
    }
    options.json ? print(sweep_json(*part.whole)) : print(sweep_text(*part.whole, Terminal::of_stdout()));
    if (!options.html.empty()) {
        if (const Status written = write_page(options.html, sweep_html(*part.whole)); !written) return written.error();
        log_line(fmt::format("the heat map is in {} on {}", options.html, context->node));
    }
    return exit_status(verdict_of(part.whole->findings));
}

}  // namespace ibcheck
