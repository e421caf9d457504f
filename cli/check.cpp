#include "ibcheck/judge/stack.hpp"
#include "ibcheck/observe/sysfs/tree.hpp"
#include "ibcheck/report/write/node.hpp"
#include "read_only.hpp"
#include "setup.hpp"

namespace ibcheck {
namespace {

Result<CheckContext> context_of_capture(const Options& options) {
    const Result<Config> config = load_config(options);
    if (!config) return config.error();
    const std::string host = Tree(options.root + "/.").text("proc/sys/kernel/hostname");
    const std::string node = !options.node.empty() ? options.node
                             : host.empty()        ? "unnamed"
                                                   : host.substr(0, host.find('.'));
    return CheckContext{.node = node, .settings = config->resolve(node)};
}

}  // namespace

Result<std::pair<CheckContext, CheckResult>> check_read_only(const Options& options) {
    const Result<CheckContext> context = options.root.empty() ? load_context(options) : context_of_capture(options);
    if (!context) return context.error();
    Result<CheckResult> checked =
        options.root.empty() ? check_node(*context, {}) : check_capture(options.root, options.since, context->settings);
    if (!checked) return checked.error();
    for (Finding& finding : checked->findings) finding.node = context->node;
    return std::pair(*context, std::move(*checked));
}

Exit check_command(const Options& options) {
    const auto seen = check_read_only(options);
    if (!seen) return seen.error();
    const auto& [context, checked] = *seen;
    const NodeView view{.node = context.node,
                        .stack = describe_stack(checked.seen.snapshot),
                        .ports = checked.ports(),
                        .findings = checked.findings,
                        .changes = checked.changes};
    options.json ? print(node_json(view)) : print(node_text(view, Terminal::of_stdout()));
    return exit_status(verdict_of(view.findings));
}

}  // namespace ibcheck
