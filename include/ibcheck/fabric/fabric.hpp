// Switches, adapters and the cables between them, whether they come from packets, a dump or a plan.
#pragma once

#include <array>
#include <map>

#include "ibcheck/model/finding.hpp"

namespace ibcheck::fabric {

struct Device {
    // A list of cables does not say what its devices are.
    enum class Kind { Switch, Adapter, Router, Unknown } kind = Kind::Unknown;
    std::string guid, description;
    // That of a switch is unique. An adapter has its host's, and none if that is not known.
    std::string name;
    std::string adapter;  // mlx5_0, HCA-1 or empty
    std::string pci;      // where the host's agent has told it
    unsigned model = 0;   // the device id
    size_t ports = 0;     // that can take a cable
    // It is known only from a host's word, so it may have more cables.
    bool partial = false;

    bool is_switch() const { return kind == Kind::Switch; }
    bool is_adapter() const { return kind == Kind::Adapter; }
    // With the GUID where it has no name.
    std::string text() const;
};

struct Socket {
    size_t device = 0;
    std::string port;  // a number, or LLDP's name

    bool operator<(const Socket& other) const { return std::tie(device, port) < std::tie(other.device, other.port); }
    bool operator==(const Socket& other) const { return device == other.device && port == other.port; }
};

struct Link {
    std::array<Socket, 2> ends;  // an adapter comes first
    std::optional<Rate> rate;
    std::string subnet;  // the same for all cables of one subnet
    size_t line = 0;     // of its file
    // For a host's cable: what `Switch=` calls its leaf, and whether ibcheck checks its port.
    std::string declared_switch;
    bool checked = true;
};

struct Fabric {
    std::vector<Device> devices;
    std::vector<Link> links;

    const Device& at(const Socket& end) const { return devices[end.device]; }
    bool joins_switches(const Link& link) const { return at(link.ends[0]).is_switch() && at(link.ends[1]).is_switch(); }
    bool joins_host(const Link& link) const { return at(link.ends[0]).is_adapter() && at(link.ends[1]).is_switch(); }
    size_t switches() const;

    // Adds a cable, unless it only leads to the aggregation node that SHARP puts inside a switch.
    void connect(Link link);
    // By name, the cables from each host to a switch.
    std::map<std::string, std::vector<const Link*>> hosts() const;

    // "leaf1:3", or "n1 mlx5_0:1"
    std::string text(const Socket& end) const;
    // "mlx5_0:1"
    std::string port_name(const Socket& end) const;
    SwitchPort switch_port(const Socket& end) const;
    // Says where the finding is: between two switches, or at a host's port.
    Finding place(Finding finding, const Link& link) const;
};

// Names the devices that have no name yet, by their descriptions and the node name map.
void name_devices(Fabric& fabric, const std::string& name_map);

}  // namespace ibcheck::fabric
