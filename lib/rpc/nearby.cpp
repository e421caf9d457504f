#include "ibcheck/rpc/nearby.hpp"

#include <algorithm>

#include "ibcheck/base/text.hpp"

namespace ibcheck::rpc {

Nearby::Nearby(const std::vector<slurm::NodeStatus>& cluster, const std::string& node) {
    const auto comes_before = [&](const slurm::NodeStatus& other) { return natural_less(other.name, node); };
    const auto own = std::partition_point(cluster.begin(), cluster.end(), comes_before);
    const bool is_listed = own != cluster.end() && own->name == node;
    const auto add = [&](const slurm::NodeStatus& other) {
        if (other.powered_down) return;
        all_.push_back(other.name);
        if (is_listed && other.hardware == own->hardware) alike_.push_back(other.name);
    };
    for (auto below = own, above = is_listed ? own + 1 : own; below != cluster.begin() || above != cluster.end();) {
        if (below != cluster.begin()) add(*--below);
        if (above != cluster.end()) add(*above++);
    }
    if (alike_.size() < 2) alike_ = all_;
}

Nearby::Names Nearby::nearest_alike(size_t most) const {
    return {alike_.begin(), alike_.begin() + static_cast<ptrdiff_t>(std::min(most, alike_.size()))};
}

Nearby::Names Nearby::sample(size_t most) const {
    Names in_order = alike_;
    std::sort(in_order.begin(), in_order.end(), natural_less);
    const size_t count = std::min(most, in_order.size());
    Names chosen;
    for (size_t i = 0; i < count; ++i) chosen.push_back(in_order[(2 * i + 1) * in_order.size() / (2 * count)]);
    return chosen;
}

std::vector<std::string> declared_on(const node::CheckContext& context, const std::string& leaf) {
    if (leaf.empty()) return {};
    std::vector<std::string> nodes = context.site->config.nodes_with("Switch", leaf);
    if (!nodes.empty() || !context.site->slurm) return nodes;
    const auto read = [site = context.site, leaf] { return site->slurm->nodes_on(leaf); };
    Worker& worker = context.machine->worker("the configuration");
    return worker.start(Deadline::in(context.budget.file), read).get().value_or(nodes);
}

void add_names(std::vector<std::string>& names, const std::vector<std::string>& more, size_t most) {
    for (size_t i = 0; i < std::min(most, more.size()); ++i) {
        if (!contains(names, more[i])) names.push_back(more[i]);
    }
}

}  // namespace ibcheck::rpc
