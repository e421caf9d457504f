#include "ibcheck/model/node_info.hpp"

#include <fmt/core.h>
#include <sys/resource.h>

#include <algorithm>

#include "ibcheck/node/check.hpp"
#include "ibcheck/observe/verbs/endpoint.hpp"

namespace ibcheck {
namespace {

constexpr size_t max_findings = 64;

void place_on_fabric(Terminal& terminal, const Port& port, const Settings& settings) {
    const PortSet* set = settings.set_of(port.name());
    const std::string named = set == nullptr ? "" : set->fabric;
    const std::string& measured = terminal.address.roce ? terminal.address.subnet : port.subnet_manager;
    terminal.certain = !named.empty() || !measured.empty();
    terminal.routed = named.empty() && !port.subnet_manager.empty();
    terminal.fabric = fmt::format("{} {}", name_of(port.link_layer),
                                  !named.empty()      ? named
                                  : !measured.empty() ? measured
                                                      : fmt::format("under LID {}", port.sm_lid));
    if (port.neighbour) {
        terminal.leaf = port.neighbour->is_switch ? port.neighbour->guid : "";
    } else {
        terminal.leaf = terminal.address.subnet.empty() ? named : terminal.address.subnet;
    }
}

}  // namespace

Profile profile_of(const Site& site, const Inspection& inspection) {
    Profile profile;
    profile.node = site.node;
    profile.stack = inspection.stack;
    profile.findings = at_least(Severity::Warn, inspection.findings);
    profile.findings.resize(std::min(profile.findings.size(), max_findings));
    profile.standing = inspection.standing(site.settings);
    rlimit limit{};
    profile.memlock = getrlimit(RLIMIT_MEMLOCK, &limit) == 0 ? limit.rlim_max : RLIM_INFINITY;

    // Slots keep their order across reboots, and names do not.
    std::vector<Port> ports = inspection.snapshot.ports;
    std::stable_sort(ports.begin(), ports.end(),
                     [](const Port& a, const Port& b) { return a.adapter.pci < b.adapter.pci; });
    std::map<std::string, unsigned> rails;
    for (const Port& port : ports) {
        if (port.checked && port.active()) ++profile.active_ports;
        const auto endpoint = inspection.endpoints.find(port.name());
        if (endpoint == inspection.endpoints.end()) continue;
        Terminal& terminal = profile.ports.emplace_back();
        terminal.name = port.name();
        terminal.adapter = port.adapter.name;
        terminal.board = port.adapter.board;
        terminal.address = endpoint->second->address;
        terminal.rate = port.rate;
        terminal.cable = Cable::of(port);
        place_on_fabric(terminal, port, site.settings);
        terminal.rail = rails[terminal.fabric]++;
    }
    for (Terminal& terminal : profile.ports) terminal.rails = rails[terminal.fabric];
    return profile;
}

}  // namespace ibcheck
