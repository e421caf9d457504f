#include <fmt/core.h>

#include <set>

#include "../tiers.hpp"
#include "ibcheck/fabric/rules.hpp"

namespace ibcheck::fabric {
namespace {

// By upper switch, the number of cables to it.
using Wiring = std::map<size_t, size_t>;

// The switches of one subnet, level and size that have the same number of uplinks.
struct Build {
    std::vector<size_t> switches;
    std::map<Wiring, size_t> wirings;  // and how many have each
    std::set<std::string> host_families;
    std::map<size_t, size_t> loads;  // numbers of other cables, and how many have each
};
using Builds = std::map<size_t, Build>;  // by that number

Wiring wiring_of(const Tiers& tiers, size_t device) {
    Wiring wiring;
    for (const Hop& hop : tiers.upward(device)) ++wiring[hop.far.device];
    return wiring;
}

// The letters with which most of its hosts' names begin, which tell a leaf of file servers from one of compute nodes.
std::string host_family(const Fabric& fabric, const Tiers& tiers, size_t device) {
    std::map<std::string, size_t> families{{"", 0}};
    for (const Hop& hop : tiers.to_hosts(device)) {
        const std::string& host = fabric.at(hop.far).name;
        if (!host.empty() && tiers.level(device) == 0) ++families[host.substr(0, host.find_first_of("0123456789-_"))];
    }
    return most_common(families);
}

bool lacks_few(size_t uplinks, size_t usual) {
    return 4 * uplinks >= 3 * usual;
}

// A site may have leaves of several builds, so a number that is only a little higher is preferred to a more common one.
std::optional<size_t> usual_above(const Builds& builds, size_t uplinks) {
    const size_t own = builds.at(uplinks).switches.size();
    std::map<size_t, size_t> near;
    std::map<size_t, size_t> far;
    for (auto higher = builds.upper_bound(uplinks); higher != builds.end(); ++higher) {
        const size_t theirs = higher->second.switches.size();
        if (theirs >= own) (lacks_few(uplinks, higher->first) ? near : far)[higher->first] = theirs;
    }
    if (near.empty() && far.empty()) return std::nullopt;
    return most_common(near.empty() ? far : near);
}

bool was_built_so(const Fabric& fabric, const Tiers& tiers, size_t device, const Builds& builds, size_t usual) {
    const Wiring wiring = wiring_of(tiers, device);
    const size_t uplinks = tiers.upward(device).size();
    const size_t load = tiers.cables(device) - uplinks;
    if (load + usual > fabric.devices[device].ports) return true;
    // Chance does not take the same several cables from two switches. One dead spine does.
    const bool may_lack_a_spine = !wiring.empty() && usual == uplinks + uplinks / wiring.size();
    if (builds.at(uplinks).wirings.at(wiring) > 1 && usual > uplinks + 1 && !may_lack_a_spine) return true;
    if (lacks_few(uplinks, usual)) return false;
    const Build& others = builds.at(usual);
    const bool needs_fewer = load * usual <= most_common(others.loads) * uplinks;
    return needs_fewer || others.host_families.count(host_family(fabric, tiers, device)) == 0;
}

// Of the switches with the usual number of uplinks, the one that shares the most upper switches with this one.
std::optional<size_t> twin_of(const Tiers& tiers, size_t device, size_t usual) {
    const Wiring wiring = wiring_of(tiers, device);
    std::map<size_t, std::set<size_t>> shared;
    for (const auto& [upper, cables] : wiring) {
        for (const Hop& down : tiers.to_switches(upper)) shared[down.far.device].insert(upper);
    }
    for (const auto& [other, uppers] : shared) {
        const bool is_usual = tiers.level(other) == tiers.level(device) && tiers.upward(other).size() == usual;
        if (is_usual && uppers.size() == wiring.size()) return other;
    }
    return std::nullopt;
}

// Those of the ports that have no cable on this switch.
std::vector<std::string> vacant(const Tiers& tiers, size_t device, std::set<std::string> ports) {
    for (const Hop& hop : tiers.to_switches(device)) ports.erase(hop.near.port);
    for (const Hop& hop : tiers.to_hosts(device)) ports.erase(hop.near.port);
    return {ports.begin(), ports.end()};
}

// Where the twin has a cable and this switch has none. A port is left empty unless the cabling's pattern gives just
// one.
std::vector<std::array<Socket, 2>> lacking_cables(const Tiers& tiers, size_t device, size_t twin) {
    Wiring own = wiring_of(tiers, device);
    std::set<std::string> arrivals;
    for (const Hop& hop : tiers.upward(device)) arrivals.insert(hop.far.port);
    const auto only = [](const std::vector<std::string>& ports) { return ports.size() == 1 ? ports[0] : ""; };
    std::vector<std::array<Socket, 2>> cables;
    for (const auto& [upper, theirs] : wiring_of(tiers, twin)) {
        if (own[upper] >= theirs) continue;
        std::set<std::string> departures;
        for (const Hop& hop : tiers.upward(twin)) {
            if (hop.far.device == upper) departures.insert(hop.near.port);
        }
        cables.push_back({Socket{device, only(vacant(tiers, device, departures))},
                          Socket{upper, only(vacant(tiers, upper, arrivals))}});
    }
    return cables;
}

Finding shortfall(const Fabric& fabric, const Tiers& tiers, size_t device, const Builds& builds, size_t usual) {
    Finding finding = code::fabric_uplinks(
        fmt::format("{} has {} upward", fabric.devices[device].text(), count_of(tiers.upward(device).size(), "link")),
        fmt::format("{}, as on {} like it", usual, count_of(builds.at(usual).switches.size(), "other")));
    std::vector<std::string> places;
    if (const std::optional<size_t> twin = twin_of(tiers, device, usual)) {
        for (const auto& [near, far] : lacking_cables(tiers, device, *twin)) {
            places.push_back(fabric.text(near) + " <-> " + fabric.text(far));
            append(finding.between, {fabric.switch_port(near), fabric.switch_port(far)});
        }
    }
    if (places.empty()) finding.between = {fabric.switch_port({device, ""})};
    if (!places.empty()) finding.observed += "; by the pattern of the others it lacks " + list_of(places, "and");
    return finding;
}

}  // namespace

Findings judge_uplinks(const Fabric& fabric) {
    const Tiers tiers(fabric);
    std::map<std::tuple<std::string, size_t, size_t>, Builds> kinds;
    for (size_t device = 0; device < fabric.devices.size(); ++device) {
        if (tiers.to_switches(device).empty() || tiers.level(device) == Tiers::no_level) continue;
        // A leaf with no host may be a spare, or half built. One with no link upward hangs on other leaves.
        if (tiers.level(device) == 0 && (tiers.to_hosts(device).empty() || tiers.upward(device).empty())) continue;
        const std::string& subnet = tiers.to_switches(device)[0].link->subnet;
        const size_t uplinks = tiers.upward(device).size();
        Build& build = kinds[{subnet, tiers.level(device), fabric.devices[device].ports}][uplinks];
        build.switches.push_back(device);
        ++build.wirings[wiring_of(tiers, device)];
        build.host_families.insert(host_family(fabric, tiers, device));
        ++build.loads[tiers.cables(device) - uplinks];
    }
    Findings findings;
    for (const auto& [kind, builds] : kinds) {
        for (const auto& [uplinks, build] : builds) {
            const std::optional<size_t> usual = usual_above(builds, uplinks);
            for (const size_t device : build.switches) {
                if (usual && !was_built_so(fabric, tiers, device, builds, *usual))
                    findings.push_back(shortfall(fabric, tiers, device, builds, *usual));
            }
        }
    }
    return findings;
}

}  // namespace ibcheck::fabric
