#include "ibcheck/judge/ports.hpp"

namespace ibcheck::judge {
namespace {

// By Role.
constexpr std::array<const char*, 6> other_purpose{"",      "SMI device",     "NVLink management", "virtual function",
                                                   "iWARP", "no RC transport"};

// A container sees every adapter in sysfs, and has the devices of only some.
struct Given {
    bool some = false, physical = false;
};

std::string why_skipped(const Port& port, const config::Settings& settings, const Given& given) {
    const bool named = settings.set_of(port.name()) != nullptr;
    if (named && port.adapter.role != Role::Iwarp && port.adapter.role != Role::NoRc) return "";
    const bool is_containers = port.adapter.role == Role::VirtualFunction && given.some && !given.physical;
    if (port.adapter.role != Role::Data && !is_containers)
        return other_purpose.at(static_cast<size_t>(port.adapter.role));
    if (settings.only_named_ports) return "not in Ports";
    if (given.some && !port.adapter.device_node.value_or(true)) return "not in /dev/infiniband";
    return settings.counts(port.link_layer) ? "" : not_in_link_layers;
}

}  // namespace

void select_ports(std::vector<Port>& ports, const config::Settings& settings) {
    Given given;
    for (const Port& port : ports) {
        if (!port.adapter.device_node.value_or(false)) continue;
        given.some = true;
        given.physical = given.physical || port.adapter.role != Role::VirtualFunction;
    }
    for (Port& port : ports) {
        if (const auto found = settings.traffic.find(port.name()); found != settings.traffic.end())
            port.traffic = found->second;
        port.skipped = why_skipped(port, settings, given);
        port.checked = port.skipped.empty();
    }
}

}  // namespace ibcheck::judge
