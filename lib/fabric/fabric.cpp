#include "ibcheck/fabric/fabric.hpp"

namespace ibcheck::fabric {
namespace {

constexpr unsigned aggregation_node_model = 0xcf09;

bool is_aggregation_node(const Device& device) {
    return device.is_adapter() &&
           (device.model == aggregation_node_model || ends_with(device.description, "Aggregation Node"));
}

}  // namespace

std::string Device::text() const {
    if (!name.empty()) return name;
    return description.empty() || description == guid ? guid : shorten(description, 64) + " (" + guid + ")";
}

size_t Fabric::switches() const {
    return count_where(devices, [](const Device& device) { return device.is_switch(); });
}

void Fabric::connect(Link link) {
    if (at(link.ends[0]).is_switch() && !at(link.ends[1]).is_switch()) std::swap(link.ends[0], link.ends[1]);
    if (!is_aggregation_node(at(link.ends[0]))) return links.push_back(std::move(link));
    size_t& ports = devices[link.ends[1].device].ports;
    if (ports > 0) --ports;
}

std::map<std::string, std::vector<const Link*>> Fabric::hosts() const {
    std::map<std::string, std::vector<const Link*>> cables;
    for (const Link& link : links) {
        const std::string& host = at(link.ends[0]).name;
        if (joins_host(link) && !host.empty()) cables[host].push_back(&link);
    }
    return cables;
}

std::string Fabric::port_name(const Socket& end) const {
    return at(end).adapter.empty() ? end.port : at(end).adapter + ":" + end.port;
}

std::string Fabric::text(const Socket& end) const {
    if (end.port.empty()) return at(end).text();
    return at(end).text() + (at(end).adapter.empty() ? ":" : " ") + port_name(end);
}

SwitchPort Fabric::switch_port(const Socket& end) const {
    return {at(end).text(), at(end).guid, static_cast<int>(parse_unsigned(end.port).value_or(0))};
}

Finding Fabric::place(Finding finding, const Link& link) const {
    const auto& [near, far] = link.ends;
    if (joins_switches(link)) finding.between = {switch_port(near), switch_port(far)};
    if (!at(near).is_adapter()) return finding;
    finding.node = at(near).name;
    if (at(near).adapter.empty()) return finding;
    const SwitchPort leaf = switch_port(far);
    finding.port = port_name(near);
    finding.cable = Cable{.pci = at(near).pci,
                          .switch_name = leaf.name,
                          .switch_guid = leaf.guid,
                          .switch_port = leaf.port,
                          .switch_port_name = leaf.port == 0 ? far.port : ""};
    return finding;
}

}  // namespace ibcheck::fabric
