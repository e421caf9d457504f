#include <unistd.h>

#include "../setup.hpp"
#include "ibcheck/node/link_quality.hpp"
#include "ibcheck/view/node.hpp"

namespace ibcheck::cli {

Result<Checked> check_read_only(const Options& options) {
    const Result<node::CheckContext> context = load_context(options);
    if (!context) return context.error();
    Result<node::CheckResult> checked = options.root.empty()
                                            ? node::check_node(*context, CheckRequest{.asks_lldpd = true})
                                            : node::check_capture(options.root, options.since, context->settings);
    if (!checked) return checked.error();
    for (Finding& finding : checked->findings) finding.node = context->node;
    return Checked{*context, std::move(*checked)};
}

Exit check_command(const Options& options) {
    if (options.link_quality && geteuid() != 0) return Error{"--link-quality needs root"};
    Result<Checked> checked = check_read_only(options);
    if (!checked) return checked.error();
    if (options.link_quality) {
        if (node::link_tool(checked->context.settings).empty())
            return Error{"--link-quality needs mlxlink, or mstlink from the package mstflint; LinkTool= can name it"};
        node::add_link_quality(checked->context, checked->result, false);
    }
    const NodeView view = view_of(checked->context.node, checked->result);
    options.json ? print(node_json(view)) : print(node_text(view, Terminal::of_stdout()));
    return exit_status(verdict_of(view.findings));
}

}  // namespace ibcheck::cli
