#include "../setup.hpp"
#include "ibcheck/base/log.hpp"
#include "ibcheck/fabric/survey.hpp"
#include "ibcheck/fabric/write.hpp"
#include "ibcheck/report/query/history_query.hpp"

namespace ibcheck::cli {

Exit fabric_command(const Options& options) {
    const Status safe = options.html.empty()
                            ? Status{}
                            : report::check_page(options.html, {options.dump, options.plan}, options.config);
    const Result<node::CheckContext> context = safe ? load_context(options) : safe.error();
    if (!context) return context.error();
    const bool only_topology = options.topology && !options.json && options.html.empty();
    rpc::Dialer dialer(rpc::tcp());
    const Result<fabric::Survey> survey =
        fabric::survey(*context, dialer, {options.dump, options.plan, !only_topology});
    if (!survey) return survey.error();
    const auto& [cables, findings, slurm_nodes] = *survey;
    if (options.topology && cables.hosts().empty()) return Error{"no adapter on a switch tells its host's name"};

    const Status written = options.html.empty() ? Status{} : write_page(options.html, fabric_html(cables, findings));
    if (!written) return written.error();
    if (options.json) {
        Json::Value json = fabric_json(cables, findings);
        if (options.topology) json["topology"] = topology_conf(cables, slurm_nodes);
        print(json);
    } else if (options.topology) {
        for (const Finding& finding : findings) {
            if (finding.severity == Severity::Info) log_line(finding.observed);
        }
        print(topology_conf(cables, slurm_nodes));
        return 0;
    } else {
        print(fabric_text(cables, findings, Terminal::of_stdout()));
    }
    return exit_status(verdict_of(findings));
}

}  // namespace ibcheck::cli
