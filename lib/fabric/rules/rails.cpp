#include <fmt/core.h>

#include <set>

#include "ibcheck/fabric/rules.hpp"

namespace ibcheck::fabric {
namespace {

using HostCables = std::vector<const Link*>;

// By its PCI address where that is known, because device names can change at a reboot.
std::string rail_of(const Fabric& fabric, const Link& link) {
    const Device& adapter = fabric.at(link.ends[0]);
    return (adapter.pci.empty() ? adapter.adapter : adapter.pci) + ":" + link.ends[0].port;
}

// The cables of one leaf to hosts of one kind.
struct LeafRails {
    std::set<std::string> hosts;
    std::map<std::string, HostCables> rails;

    // Most of its hosts have this port on it. A leaf may carry several rails, or all of them.
    bool carries(const std::string& rail) const {
        const auto cables = rails.find(rail);
        return cables != rails.end() && 2 * cables->second.size() > hosts.size();
    }
};
using Leaves = std::map<size_t, LeafRails>;

std::optional<Finding> stray_port(const Fabric& fabric, const Leaves& leaves, const HostCables& host,
                                  const Link& link) {
    const LeafRails& leaf = leaves.at(link.ends[1].device);
    std::vector<std::string> its_rails;
    for (const auto& [rail, cables] : leaf.rails) {
        if (leaf.carries(rail)) its_rails.push_back(fabric.port_name(cables[0]->ends[0]));
    }
    if (its_rails.empty()) return std::nullopt;
    std::string expected = "a leaf of " + fabric.port_name(link.ends[0]);
    for (const Link* other : host) {
        if (!leaves.at(other->ends[1].device).carries(rail_of(fabric, link))) continue;
        expected = fmt::format("{}, where its {} is", fabric.text(other->ends[1]), fabric.port_name(other->ends[0]));
    }
    const std::string observed = fmt::format("{} is on {}, where other nodes have their {}", fabric.text(link.ends[0]),
                                             fabric.at(link.ends[1]).text(), list_of(its_rails, "and"));
    return fabric.place(code::fabric_rail(observed, expected), link);
}

using Rails = std::multiset<std::string>;

// `ports` is the number that such a host has, unless some are dead.
Findings judge_kind(const Fabric& fabric, const std::vector<HostCables>& hosts, size_t ports) {
    Leaves leaves;
    for (const HostCables& host : hosts) {
        for (const Link* link : host) {
            LeafRails& leaf = leaves[link->ends[1].device];
            leaf.hosts.insert(fabric.at(link->ends[0]).name);
            leaf.rails[rail_of(fabric, *link)].push_back(link);
        }
    }
    Findings findings;
    size_t odd_hosts = 0;
    size_t odd_ports = 0;
    size_t on_one_leaf = 0;
    const auto suits = [&](const Link* place, const Link* port) {
        return leaves[place->ends[1].device].carries(rail_of(fabric, *port));
    };
    for (const HostCables& host : hosts) {
        const auto is_beside_first = [&](const Link* link) { return link->ends[1].device == host[0]->ends[1].device; };
        on_one_leaf += all_in(host, is_beside_first) ? 1 : 0;
        const HostCables odd = filtered(host, [&](const Link* link) {
            // A lost card shifts the names of the others, which can look like anything but a swap.
            const auto is_swapped_with = [&](const Link* other) { return suits(link, other) && suits(other, link); };
            return !suits(link, link) && (host.size() == ports || any_in(host, is_swapped_with));
        });
        odd_hosts += odd.empty() ? 0 : 1;
        odd_ports += odd.size();
        for (const Link* link : odd) {
            if (const auto finding = stray_port(fabric, leaves, host, *link)) findings.push_back(*finding);
        }
    }
    const bool is_built_in_rails =
        2 * on_one_leaf <= hosts.size() && (odd_hosts <= 1 || 5 * odd_ports <= hosts.size() * ports);
    return is_built_in_rails ? findings : Findings();
}

// Those of the commonest hosts that have these ports and at most a few more.
const Rails& with_dead_ports(const std::map<Rails, std::vector<HostCables>>& kinds, const Rails& own) {
    auto best = kinds.find(own);
    for (auto kind = kinds.begin(); kind != kinds.end(); ++kind) {
        const Rails& rails = kind->first;
        if (kind->second.size() > best->second.size() && 4 * own.size() >= 3 * rails.size() &&
            std::includes(rails.begin(), rails.end(), own.begin(), own.end()))
            best = kind;
    }
    return best->first;
}

}  // namespace

Findings judge_rails(const Fabric& fabric) {
    // mlx5_2 is the same rail only on hosts that have the same ports.
    std::map<Rails, std::vector<HostCables>> exact;
    for (const auto& [host, cables] : fabric.hosts()) {
        Rails rails;
        for (const Link* link : cables) rails.insert(rail_of(fabric, *link));
        exact[rails].push_back(cables);
    }
    std::map<Rails, std::vector<HostCables>> kinds;
    for (const auto& [rails, hosts] : exact) append(kinds[with_dead_ports(exact, rails)], hosts);
    Findings findings;
    for (const auto& [rails, hosts] : kinds) append(findings, judge_kind(fabric, hosts, rails.size()));
    return findings;
}

}  // namespace ibcheck::fabric
