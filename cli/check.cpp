#include "ibcheck/report/write/node.hpp"
#include "ibcheck/observe/sysfs/tree.hpp"
#include "read_only.hpp"
#include "setup.hpp"

namespace ibcheck {
namespace {

Result<Site> site_of_capture(const Options& options) {
    const Result<Config> config = load_config(options);
    if (!config) return config.error();
    const std::string host = Tree(options.root + "/.").text("proc/sys/kernel/hostname");
    const std::string node = !options.node.empty() ? options.node
                             : host.empty()        ? "unnamed"
                                                   : host.substr(0, host.find('.'));
    return Site{node, config->resolve(node), Deadline::in(Seconds(0))};
}

}  // namespace

Result<std::pair<Site, Inspection>> look(const Options& options) {
    const Result<Site> site = options.root.empty() ? load_site(options) : site_of_capture(options);
    if (!site) return site.error();
    Result<Inspection> inspection =
        options.root.empty() ? inspect(*site, {}) : inspect_capture(options.root, options.since, site->settings);
    if (!inspection) return inspection.error();
    for (Finding& finding : inspection->findings) finding.node = site->node;
    return std::pair(*site, std::move(*inspection));
}

Exit check_command(const Options& options) {
    const auto seen = look(options);
    if (!seen) return seen.error();
    const auto& [site, inspection] = *seen;
    const NodeView view{site.node, inspection.stack, inspection.snapshot.ports, inspection.findings,
                        inspection.changes};
    options.json ? print(node_json(view)) : print(node_text(view, Screen::of_stdout()));
    return exit_status(verdict_of(view.findings));
}

}  // namespace ibcheck
