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

Findings judge_kind(const Fabric& fabric, const std::vector<HostCables>& hosts) {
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
    for (const HostCables& host : hosts) {
        const HostCables odd = filtered(
            host, [&](const Link* link) { return !leaves[link->ends[1].device].carries(rail_of(fabric, *link)); });
        odd_hosts += odd.empty() ? 0 : 1;
        odd_ports += odd.size();
        for (const Link* link : odd) {
            if (const auto finding = stray_port(fabric, leaves, host, *link)) findings.push_back(*finding);
        }
    }
    const bool is_built_in_rails = odd_hosts <= 1 || 5 * odd_ports <= hosts.size() * hosts[0].size();
    return is_built_in_rails ? findings : Findings();
}

}  // namespace

Findings judge_rails(const Fabric& fabric) {
    // mlx5_2 is the same rail only on hosts that have the same ports.
    std::map<std::multiset<std::string>, std::vector<HostCables>> kinds;
    for (const auto& [host, cables] : fabric.hosts()) {
        std::multiset<std::string> rails;
        for (const Link* link : cables) rails.insert(rail_of(fabric, *link));
        kinds[rails].push_back(cables);
    }
    Findings findings;
    for (const auto& [rails, hosts] : kinds) append(findings, judge_kind(fabric, hosts));
    return findings;
}

}  // namespace ibcheck::fabric
