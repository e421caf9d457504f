#include "../setup.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>

#include "ibcheck/base/environment.hpp"
#include "ibcheck/base/json.hpp"
#include "ibcheck/base/log.hpp"
#include "ibcheck/node/check.hpp"
#include "ibcheck/view/node.hpp"

namespace ibcheck::cli {
namespace {

std::string node_name(const Options& options, const node::Site& site) {
    if (!options.node.empty()) return options.node;
    if (!options.root.empty()) return node::name_in_capture(options.root);
    const std::string given = variable("SLURMD_NODENAME");
    return given.empty() ? node::guess_node_name(*options.machine, site) : given;
}

}  // namespace

node::SharedSite site_of(const Options& options) {
    const node::SettingsSource source{.config = options.config,
                                      .reads_plugin_line = options.config.empty() && options.root.empty(),
                                      .of_cluster = options.of_cluster};
    return options.config.empty() ? node::load_site(*options.machine, source)
                                  : node::read_site(*options.machine, source);
}

node::CheckContext context_of(const Options& options, const node::SharedSite& site) {
    return {*options.machine, site, node_name(options, *site)};
}

Result<node::CheckContext> load_context(const Options& options) {
    const node::SharedSite site = site_of(options);
    if (site->mistake && (!options.bears_mistakes || !options.config.empty())) return *site->mistake;
    for (const Finding& mistake : site->findings()) log_line(mistake.observed);
    return context_of(options, site);
}

Result<node::CheckContext> load_own_context(const Options& options) {
    Result<node::CheckContext> context = load_context(options);
    if (!context || options.node.empty()) return context;
    const std::string own = node_name(Options{.machine = options.machine}, *context->site);
    if (options.node == own || node::is_this_host(*options.machine, *context->site, options.node)) return context;
    return Error{printable(fmt::format("--node {0}: this host is {1}, and can test only itself; run the command on {0}",
                                       shorten(options.node, 64), own))};
}

// In place and not by renaming, since the path may be a link or /dev/stdout.
Status write_page(const std::string& path, const std::string& page) {
    const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644));
    if (!file) return system_error("cannot write " + path, errno);
    const Status written = write_all(file.get(), page);
    return written ? written : Error{path + ": " + written.error().message};
}

int exit_status(Verdict verdict) {
    constexpr std::array statuses{0, 1, 3, 2};
    return statuses.at(static_cast<size_t>(verdict));
}

void print(const std::string& text) {
    (void)std::fwrite(text.data(), 1, text.size(), stdout);
}

void print(const Json::Value& json) {
    print(json_indented(json));
}

void print(const Record& record, bool json) {
    if (json) return print(to_json(record));
    print(findings_text(record.findings, Terminal::of_stdout()));
    for (const Action& action : record.actions) print(action.sentence() + "\n");
}

}  // namespace ibcheck::cli
