#include "groups.hpp"

#include "tiers.hpp"

namespace ibcheck::fabric {
namespace {

// A subnet on which a node has at most half the bandwidth that it has on another is taken to be for its storage.
std::set<size_t> compute_leaves(const std::vector<const Link*>& cables) {
    const std::vector<const Link*> checked = filtered(cables, [](const Link* link) { return link->checked; });
    std::map<std::string, double> gbps;  // by subnet
    double most = 0;
    for (const Link* link : checked.empty() ? cables : checked)
        most = std::max(most, gbps[link->subnet] += link->rate ? link->rate->gbps : 1);
    std::set<size_t> leaves;
    for (const Link* link : checked.empty() ? cables : checked) {
        if (2 * gbps[link->subnet] > most) leaves.insert(link->ends[1].device);
    }
    return leaves;
}

}  // namespace

std::vector<std::string> Group::leaf_names(const Fabric& fabric) const {
    std::vector<std::string> names;
    for (const size_t leaf : leaves) names.push_back(fabric.devices[leaf].text());
    std::sort(names.begin(), names.end(), natural_less);
    return names;
}

std::vector<Group> group_nodes(const Fabric& fabric) {
    std::map<std::set<size_t>, std::vector<std::string>> by_leaves;
    for (const auto& [host, cables] : fabric.hosts()) by_leaves[compute_leaves(cables)].push_back(host);
    std::vector<Group> exact;
    for (const auto& [leaves, nodes] : by_leaves) exact.push_back({leaves, nodes});
    std::stable_sort(exact.begin(), exact.end(), [](const Group& a, const Group& b) {
        return std::pair(a.nodes.size(), a.leaves.size()) > std::pair(b.nodes.size(), b.leaves.size());
    });

    // A node with a dead or misplaced cable stays with the larger group that has most of its leaves.
    std::vector<Group> groups;
    std::map<size_t, std::vector<size_t>> groups_on;  // by leaf
    for (const Group& group : exact) {
        std::map<size_t, size_t> shared;
        for (const size_t leaf : group.leaves) {
            for (const size_t other : groups_on[leaf]) ++shared[other];
        }
        if (!shared.empty() && 2 * shared[most_common(shared)] > group.leaves.size()) {
            append(groups[most_common(shared)].nodes, group.nodes);
            continue;
        }
        for (const size_t leaf : group.leaves) groups_on[leaf].push_back(groups.size());
        groups.push_back(group);
    }
    for (Group& group : groups) std::sort(group.nodes.begin(), group.nodes.end(), natural_less);
    std::sort(groups.begin(), groups.end(),
              [](const Group& a, const Group& b) { return natural_less(a.nodes[0], b.nodes[0]); });
    return groups;
}

}  // namespace ibcheck::fabric
