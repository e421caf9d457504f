// `Switch=` and topology.conf may use any names. So what is compared is which nodes they put together.
#include <fmt/core.h>

#include "../groups.hpp"
#include "ibcheck/base/hostlist.hpp"
#include "ibcheck/fabric/rules.hpp"

namespace ibcheck::fabric {
namespace {

using Place = std::vector<std::string>;  // the names of one or more switches

// The nodes that are declared under one name, and were seen in one place.
struct Claim {
    std::string declared;
    Place seen;
    std::vector<std::string> nodes;

    bool is_by_name() const { return contains(seen, declared); }
};
using Claims = std::map<std::pair<std::string, Place>, std::vector<std::string>>;

std::string place_text(const Place& place) {
    return place.size() > 2 ? fmt::format("{} and {} other switches", place[0], place.size() - 1)
                            : list_of(place, "and");
}

// Each name stands for one place, and each place has one name: the switch's own, or else the one that most nodes give.
Findings disagreements(const Claims& all, const std::string& source, size_t most_under_one_name) {
    std::vector<Claim> claims;
    std::set<std::string> switches;
    std::map<std::string, size_t> sizes;
    for (const auto& [key, nodes] : all) {
        claims.push_back({key.first, key.second, nodes});
        switches.insert(key.second.begin(), key.second.end());
        sizes[key.first] += nodes.size();
    }
    std::stable_sort(claims.begin(), claims.end(), [](const Claim& a, const Claim& b) {
        return std::pair(a.is_by_name(), a.nodes.size()) > std::pair(b.is_by_name(), b.nodes.size());
    });
    std::map<std::string, Place> place_of;
    std::map<Place, std::string> name_of;
    std::vector<Claim> odd;
    for (const Claim& claim : claims) {
        const bool names_another = !claim.is_by_name() && switches.count(claim.declared) > 0;
        const bool is_free = place_of.count(claim.declared) == 0 || sizes[claim.declared] > most_under_one_name;
        if (names_another || !is_free || name_of.count(claim.seen) > 0) {
            odd.push_back(claim);
            continue;
        }
        place_of.emplace(claim.declared, claim.seen);
        name_of.emplace(claim.seen, claim.declared);
    }
    Findings findings;
    for (const Claim& claim : odd) {
        const auto name = name_of.find(claim.seen);
        const auto place = place_of.find(claim.declared);
        Finding& finding = findings.emplace_back(code::fabric_plan(
            fmt::format("{} {} on {}{}", compress_names(claim.nodes), claim.nodes.size() == 1 ? "is" : "are",
                        place_text(claim.seen), name == name_of.end() ? "" : ", with the nodes of " + name->second),
            fmt::format("{}, by {}{}", claim.declared, source,
                        place == place_of.end() ? "" : "; its other nodes are on " + place_text(place->second))));
        finding.action = "correct " + source + ", or move the cables";
        if (claim.nodes.size() == 1) finding.node = claim.nodes[0];
    }
    return findings;
}

Claims claims_of_ports(const Fabric& fabric) {
    Claims claims;
    for (const auto& [host, cables] : fabric.hosts()) {
        // A bond is one port on two switches.
        std::map<std::pair<Socket, std::string>, std::set<std::string>> switches;
        for (const Link* link : cables) {
            if (link->declared_switch.empty()) continue;
            switches[{link->ends[0], link->declared_switch}].insert(fabric.at(link->ends[1]).text());
        }
        for (const auto& [port, names] : switches) {
            std::vector<std::string>& nodes = claims[{port.second, {names.begin(), names.end()}}];
            if (nodes.empty() || nodes.back() != host) nodes.push_back(host);
        }
    }
    return claims;
}

}  // namespace

Findings judge_declared(const Fabric& fabric, const std::map<std::string, std::string>& topology) {
    Findings findings = disagreements(claims_of_ports(fabric), "Switch=", SIZE_MAX);
    if (topology.empty()) return findings;
    Claims claims;
    for (const Group& group : group_nodes(fabric)) {
        const Place place = group.leaf_names(fabric);
        for (const std::string& node : group.nodes) {
            if (const auto leaf = topology.find(node); leaf != topology.end())
                claims[{leaf->second, place}].push_back(node);
        }
    }
    // More nodes than a switch has ports for hosts are a grouping for the scheduler's sake, which may span leaves.
    constexpr size_t most_hosts = 64;
    append(findings, disagreements(claims, "topology.conf", most_hosts));
    return findings;
}

}  // namespace ibcheck::fabric
