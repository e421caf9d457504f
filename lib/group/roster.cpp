#include "ibcheck/group/roster.hpp"

#include <algorithm>

#include "ibcheck/pairtest/plan.hpp"

namespace ibcheck {

Roster Roster::of(const Job& job, const Config& config, const Settings& settings) {
    std::vector<std::string> nodes = job.node_list();
    Roster roster;
    roster.job_size = nodes.size();
    roster.first_node = nodes.front();
    const bool varies = config.varies_by_node("Level");
    const auto stays_away = [&](const std::string& node) {
        return (varies ? job.level(config.resolve(node, job.partition)) : job.level(settings)) < Level::Pairs;
    };
    nodes.erase(std::remove_if(nodes.begin(), nodes.end(), stays_away), nodes.end());
    if (nodes.size() > 1) roster.groups = deal_into_groups(nodes);
    return roster;
}

std::vector<std::string> Roster::group_of(const std::string& node) const {
    const auto found = std::find_if(groups.begin(), groups.end(), [&](const auto& one) { return contains(one, node); });
    return found == groups.end() ? std::vector<std::string>() : *found;
}

std::vector<std::vector<std::string>> Roster::other_groups() const {
    const bool leads_first = !groups.empty() && groups.front().front() == first_node;
    return {groups.begin() + (leads_first ? 1 : 0), groups.end()};
}

}  // namespace ibcheck
