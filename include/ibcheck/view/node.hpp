// One node's ports and findings, as `ibcheck check` shows them.
#pragma once

#include <json/value.h>

#include "ibcheck/model/record.hpp"
#include "ibcheck/node/check.hpp"
#include "ibcheck/view/terminal.hpp"

namespace ibcheck {
inline namespace view {

struct NodeView {
    std::string node, stack;
    std::vector<Port> ports;
    Findings findings;
    std::vector<Change> changes;
    std::optional<GpuDriver> gpu_driver;
};

NodeView view_of(const std::string& node, const node::CheckResult& checked);

std::string node_text(const NodeView& view, const Terminal& terminal);
Json::Value node_json(const NodeView& view);

// Each finding with what was seen, what was expected and what to do.
std::string findings_text(const Findings& findings, const Terminal& terminal, bool name_nodes = false);

std::string quality_text(const LinkQuality& quality);

// "symbol_error +12, link_downed +1"
std::string counts_text(const Counts& counts);

}  // namespace view
}  // namespace ibcheck
