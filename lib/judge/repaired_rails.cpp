#include "ibcheck/judge/repaired_rails.hpp"

#include <fmt/core.h>

#include <set>

#include "ibcheck/base/hostlist.hpp"

namespace ibcheck::judge {
namespace {

// Two nodes may agree by chance, and whoever has crossed this node's cables may have crossed a neighbour's too.
constexpr size_t least_on_rail = 3;
constexpr double share_of_leaf = 0.8, share_of_all = 0.9;

// The neighbours' ports on one leaf.
struct LeafRail {
    std::string name;                // that most of them have
    std::vector<std::string> nodes;  // that have that port there
    size_t ports = 0;

    bool is_clear() const {
        return nodes.size() >= least_on_rail &&
               static_cast<double>(nodes.size()) >= share_of_leaf * static_cast<double>(ports);
    }
};

// By the leaf's GUID. Empty unless the neighbours are cabled in rails.
std::map<std::string, LeafRail> rails_of_leaves(const std::set<std::string>& names,
                                                const std::vector<Signs>& neighbours) {
    std::map<std::string, std::map<std::string, std::vector<std::string>>> nodes;
    for (const Signs& other : neighbours) {
        std::set<std::string> its_names;
        for (const PortSigns& port : other.ports) {
            if (!port.roce) its_names.insert(port.name);
        }
        // On a node with other adapters, the same name may stand for another rail.
        if (its_names != names) continue;
        for (const PortSigns& port : other.ports) {
            if (!port.roce && !port.leaf.empty()) nodes[port.leaf][port.name].push_back(other.node);
        }
    }
    std::map<std::string, LeafRail> rails;
    size_t all = 0, on_rail = 0;
    for (const auto& [leaf, by_name] : nodes) {
        LeafRail& rail = rails[leaf];
        for (const auto& [name, some] : by_name) {
            if (some.size() > rail.nodes.size()) rail = {name, some, rail.ports};
            rail.ports += some.size();
        }
        all += rail.ports;
        on_rail += rail.nodes.size();
    }
    if (static_cast<double>(on_rail) < share_of_all * static_cast<double>(all)) return {};
    return rails;
}

}  // namespace

Findings judge_repaired_rails(const std::vector<Port>& ports, const std::vector<Signs>& neighbours) {
    const std::vector<Port> own = filtered(ports, [](const Port& port) { return port.checked && !port.is_roce(); });
    std::set<std::string> names;
    for (const Port& port : own) names.insert(port.name());
    std::map<std::string, LeafRail> rails = rails_of_leaves(names, neighbours);
    const auto rail_at = [&](const Port& port) {
        return port.neighbour && rails[port.neighbour->guid].is_clear() ? rails[port.neighbour->guid] : LeafRail();
    };
    Findings findings;
    for (const Port& port : own) {
        const LeafRail rail = rail_at(port);
        if (rail.name.empty() || rail.name == port.name()) continue;
        const std::string observed =
            fmt::format("it is on the leaf that {} have for {}", shorten(compress_names(rail.nodes), 100), rail.name);
        Finding& finding = findings.emplace_back(code::fabric_rail(port, observed));
        finding.action = fmt::format("move the cable of {} to a leaf of its own rail", port.name());
        for (const Port& other : own) {
            if (rail_at(other).name != port.name()) continue;
            const auto [first, second] = std::minmax({port.name(), other.name()});
            finding.action = fmt::format("swap the cables of {} and {}", first, second);
        }
    }
    return findings;
}

}  // namespace ibcheck::judge
