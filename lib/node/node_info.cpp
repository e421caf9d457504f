#include <fmt/core.h>
#include <sys/resource.h>

#include <algorithm>

#include "ibcheck/judge/drain_life.hpp"
#include "ibcheck/judge/stack.hpp"
#include "ibcheck/node/check.hpp"

namespace ibcheck::node {
namespace {

constexpr size_t max_findings = 64;
constexpr Seconds boot_time = std::chrono::minutes(5);

void place_on_fabric(PortInfo& port_info, const Port& port, const config::Settings& settings) {
    const config::PortSet* set = settings.set_of(port.name());
    const std::string named = set == nullptr ? "" : set->fabric;
    const std::string& measured = port_info.address.roce ? port_info.address.subnet : port.subnet_manager;
    port_info.certain = !named.empty() || !measured.empty();
    port_info.routed = named.empty() && !port.subnet_manager.empty();
    port_info.fabric = fmt::format("{} {}", name_of(port.link_layer),
                                   !named.empty()      ? named
                                   : !measured.empty() ? measured
                                                       : fmt::format("under LID {}", port.sm_lid));
    if (port.neighbour) {
        port_info.leaf = port.neighbour->is_switch ? port.neighbour->guid : "";
    } else {
        port_info.leaf = port_info.address.subnet.empty() ? named : port_info.address.subnet;
    }
}

NodeFacts facts_of(const CheckResult& checked, const config::Settings& settings) {
    const std::optional<Seconds>& uptime = checked.seen.snapshot.uptime;
    return {.mode = settings.mode,
            .exempt = settings.level == Level::Off,
            .max_drained = settings.max_drained,
            .max_requeues = settings.max_requeues,
            .severities = settings.severities,
            .booting = uptime && *uptime < boot_time,
            .active = checked.seen.active,
            .pending = checked.state.pending,
            .shared = checked.state.shared,
            .cap_reached = judge::cap_still_reached(checked.state, settings.max_drained)};
}

}  // namespace

NodeInfo node_info_of(const CheckContext& context, const CheckResult& checked) {
    NodeInfo info;
    info.node = context.node;
    info.stack = judge::describe_stack(checked.seen.snapshot);
    info.findings = at_least(Severity::Warn, checked.findings);
    info.findings.resize(std::min(info.findings.size(), max_findings));
    info.facts = facts_of(checked, context.settings);
    rlimit limit{};
    info.memlock = getrlimit(RLIMIT_MEMLOCK, &limit) == 0 ? limit.rlim_max : RLIM_INFINITY;

    // Rails are ordered by PCI address, because device names can change at a reboot.
    std::vector<Port> ports = checked.ports();
    std::stable_sort(ports.begin(), ports.end(),
                     [](const Port& a, const Port& b) { return a.adapter.pci < b.adapter.pci; });
    std::map<std::string, unsigned> rails;
    for (const Port& port : ports) {
        if (port.checked && port.active()) ++info.active_ports;
        const auto endpoint = checked.endpoints.find(port.name());
        if (endpoint == checked.endpoints.end()) continue;
        PortInfo& port_info = info.ports.emplace_back();
        port_info.name = port.name();
        port_info.adapter = port.adapter.name;
        port_info.board = port.adapter.board;
        port_info.address = endpoint->second->address;
        port_info.rate = port.rate;
        port_info.cable = Cable::of(port);
        place_on_fabric(port_info, port, context.settings);
        port_info.rail = rails[port_info.fabric]++;
    }
    for (PortInfo& port_info : info.ports) port_info.rails = rails[port_info.fabric];
    return info;
}

}  // namespace ibcheck::node
