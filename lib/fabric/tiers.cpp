#include "tiers.hpp"

namespace ibcheck::fabric {

Tiers::Tiers(const Fabric& fabric)
    : to_switches_(fabric.devices.size()), to_hosts_(fabric.devices.size()), levels_(fabric.devices.size(), no_level) {
    std::map<std::string, size_t> most_hosts;  // by subnet
    for (const Link& link : fabric.links) {
        const auto& [first, second] = link.ends;
        if (fabric.joins_switches(link)) {
            to_switches_[first.device].push_back({first, second, &link});
            to_switches_[second.device].push_back({second, first, &link});
        } else if (fabric.at(second).is_switch()) {
            to_hosts_[second.device].push_back({second, first, &link});
            most_hosts[link.subnet] = std::max(most_hosts[link.subnet], to_hosts(second.device).size());
        }
    }
    // A subnet manager or a file server may hang on a spine, so a few hosts do not make a leaf.
    std::vector<size_t> leaves;
    for (size_t device = 0; device < levels_.size(); ++device) {
        const size_t hosts = to_hosts(device).size();
        if (hosts == 0) continue;
        const bool has_many = hosts > 2 && 4 * hosts >= cables(device);
        const bool is_alone = to_switches(device).empty();
        if (has_many || is_alone || 2 * hosts > most_hosts[to_hosts(device)[0].link->subnet]) leaves.push_back(device);
    }
    const std::set<size_t> askew = out_of_step(leaves);
    erase_where(leaves, [&](size_t leaf) { return askew.count(leaf) > 0; });
    climb_from(leaves);
    // A leaf whose hosts are off would pass for a core.
    for (size_t device = 0; device < levels_.size(); ++device) {
        if (level(device) == 2 && is_beside_a_leaf(device)) leaves.push_back(device);
    }
    climb_from(leaves);
    for (const size_t device : askew) {
        if (level(device) > 1 || to_hosts(device).size() > to_switches(device).size()) levels_[device] = 0;
    }
}

// In a tree, two leaves are an even number of cables apart. A few that are at an odd distance from the rest are spines
// with servers, or leaves that hang on the cores or on other leaves. Levels must not be counted from those.
std::set<size_t> Tiers::out_of_step(const std::vector<size_t>& leaves) const {
    const std::set<size_t> is_leaf(leaves.begin(), leaves.end());
    std::vector<size_t> sides(levels_.size(), no_level);
    std::set<size_t> askew;
    for (const size_t first : leaves) {
        if (sides[first] != no_level) continue;
        sides[first] = 0;
        std::vector<size_t> reached{first};
        std::array<size_t, 2> hosts{};
        bool is_tree = true;
        for (size_t next = 0; next < reached.size(); ++next) {
            const size_t device = reached[next];
            hosts.at(sides[device]) += to_hosts(device).size();
            for (const Hop& hop : to_switches(device)) {
                is_tree = is_tree && sides[hop.far.device] != sides[device];
                if (sides[hop.far.device] != no_level) continue;
                sides[hop.far.device] = 1 - sides[device];
                reached.push_back(hop.far.device);
            }
        }
        for (const size_t device : reached) {
            const bool is_among_few = 3 * hosts.at(sides[device]) <= hosts.at(1 - sides[device]);
            if (is_tree && is_among_few && is_leaf.count(device) > 0) askew.insert(device);
        }
    }
    return askew;
}

void Tiers::climb_from(std::vector<size_t> leaves) {
    std::fill(levels_.begin(), levels_.end(), no_level);
    for (const size_t leaf : leaves) levels_[leaf] = 0;
    std::vector<size_t> reached = std::move(leaves);
    for (size_t next = 0; next < reached.size(); ++next) {
        for (const Hop& hop : to_switches(reached[next])) {
            if (level(hop.far.device) != no_level) continue;
            levels_[hop.far.device] = level(hop.near.device) + 1;
            reached.push_back(hop.far.device);
        }
    }
}

// Whether one leaf is cabled to every switch that this one is cabled to.
bool Tiers::is_beside_a_leaf(size_t device) const {
    std::set<size_t> spines;
    for (const Hop& hop : to_switches(device)) spines.insert(hop.far.device);
    return any_in(to_switches(*spines.begin()), [&](const Hop& down) {
        if (level(down.far.device) != 0) return false;
        std::set<size_t> unshared = spines;
        for (const Hop& up : to_switches(down.far.device)) unshared.erase(up.far.device);
        return unshared.empty();
    });
}

std::vector<Hop> Tiers::upward(size_t device) const {
    return filtered(to_switches(device), [&](const Hop& hop) { return level(hop.far.device) > level(device); });
}

}  // namespace ibcheck::fabric
