#include "ibcheck/pairtest/roster.hpp"

#include <algorithm>

namespace ibcheck::pairtest {

Groups deal_into_groups(const std::vector<std::string>& nodes, size_t max_size) {
    const size_t run_length = max_size % 8 == 0 && max_size >= 32 ? 8 : 1;
    Groups groups((nodes.size() + max_size - 1) / max_size);
    for (size_t i = 0; i < nodes.size(); ++i) groups[i / run_length % groups.size()].push_back(nodes[i]);
    return groups;
}

std::vector<std::string> drivers_of(const std::vector<std::string>& group) {
    return {group.begin(), group.begin() + std::min<ptrdiff_t>(2, group.end() - group.begin())};
}

Roster Roster::of(const slurm::Job& job, const config::Config& config, const config::Settings& settings) {
    const std::vector<std::string> nodes = job.node_list();
    Roster roster;
    roster.job_size = nodes.size();
    const bool varies = config.varies_by_node("Level") || !job.components.empty();
    std::vector<std::string> paired, local, off;
    for (const std::string& node : nodes) {
        const Level level =
            varies ? job.level(config.resolve(node, job.component_of(node).partition)) : job.level(settings);
        (level >= Level::Pairs ? paired : level == Level::Local ? local : off).push_back(node);
        if (level < Level::Pairs) roster.unpaired.insert(node);
    }
    if (off.size() == nodes.size()) return roster;
    append(paired, local);
    append(paired, off);
    roster.groups = deal_into_groups(paired);
    return roster;
}

std::vector<std::string> Roster::group_of(const std::string& node) const {
    const auto found = std::find_if(groups.begin(), groups.end(), [&](const auto& one) { return contains(one, node); });
    return found == groups.end() ? std::vector<std::string>() : *found;
}

std::vector<std::string> Roster::paired_in(const std::vector<std::string>& group) const {
    return filtered(group, [&](const std::string& node) { return unpaired.count(node) == 0; });
}

}  // namespace ibcheck::pairtest
