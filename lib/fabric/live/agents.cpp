#include "agents.hpp"

#include <set>

namespace ibcheck::fabric {
namespace {

using agent::CabledPort;

void describe(Device& adapter, const std::string& node, const CabledPort& port) {
    adapter.name = node;
    adapter.adapter = printable(port.adapter);
    adapter.pci = printable(port.pci);
}

void describe(Link& link, const CabledPort& port) {
    link.checked = port.checked;
    link.declared_switch = printable(port.declared_switch);
}

class AgentsWord {
  public:
    explicit AgentsWord(Fabric& fabric) : fabric_(fabric) {
        for (size_t i = 0; i < fabric.links.size(); ++i) {
            const auto& [near, far] = fabric.links[i].ends;
            discovered_.insert({fabric.at(near).guid, fabric.at(far).guid});
            if (!fabric.at(near).is_adapter()) continue;
            for (const Socket& end : {near, far}) link_at_[{fabric.at(end).guid, end.port}] = i;
        }
    }

    void add(const PortsByNode& nodes) {
        for (const auto& [node, ports] : nodes) {
            for (const CabledPort& port : ports) told_.insert(port.node_guid);
        }
        for (const auto& [node, ports] : nodes) {
            for (const CabledPort& port : ports) add_port(node, port);
        }
    }

  private:
    // A virtual function has a GUID of its own, which discovery does not show. So its switch's port stands for it.
    Link* discovered_link(const CabledPort& port) {
        if (port.roce) return nullptr;
        const auto own = link_at_.find({port.node_guid, std::to_string(port.number)});
        if (own != link_at_.end()) return &fabric_.links[own->second];
        if (!port.neighbour || !port.up) return nullptr;
        const auto far = link_at_.find({port.neighbour->guid, std::to_string(port.neighbour->port)});
        if (far == link_at_.end()) return nullptr;
        Link& link = fabric_.links[far->second];
        return told_.count(fabric_.at(link.ends[0]).guid) > 0 ? nullptr : &link;
    }

    void add_port(const std::string& node, const CabledPort& port) {
        if (Link* link = discovered_link(port)) {
            const bool is_far_end = fabric_.at(link->ends[1]).guid == port.node_guid;
            describe(fabric_.devices[link->ends.at(is_far_end ? 1 : 0).device], node, port);
            return describe(*link, port);
        }
        if (!port.checked || (port.neighbour && discovered_.count(port.neighbour->guid) > 0)) return;
        const size_t adapter = device(node + " " + port.adapter, Device::Kind::Adapter, port.node_guid);
        describe(fabric_.devices[adapter], node, port);
        if (!port.up) return;
        if (!port.neighbour || !port.neighbour->is_switch) {
            fabric_.devices[adapter].partial = true;
            return;
        }
        // The switches and ports of a bond are joined by "+".
        const Neighbour& far = *port.neighbour;
        const std::vector<std::string> ports = split(port.roce ? far.port_name : std::to_string(far.port), "+");
        const std::vector<std::string> guids = split(far.guid, "+");
        const std::vector<std::string> names = guids.size() > 1 ? split(far.name, "+") : std::vector{far.name};
        for (size_t leg = 0; leg < ports.size() && !guids.empty() && names.size() == guids.size(); ++leg) {
            const size_t which = leg * guids.size() / ports.size();
            const size_t leaf = device(guids[which] + " " + names[which], Device::Kind::Switch, guids[which]);
            fabric_.devices[leaf].description = printable(names[which]);
            fabric_.devices[leaf].partial = true;
            Link link{.ends = {Socket{adapter, std::to_string(port.number)}, Socket{leaf, printable(ports[leg])}},
                      .rate = port.rate,
                      .subnet = port.roce ? "Ethernet" : "under " + port.subnet_manager};
            describe(link, port);
            fabric_.connect(link);
        }
    }

    size_t device(const std::string& key, Device::Kind kind, const std::string& guid) {
        const auto [place, is_new] = added_.try_emplace(key, fabric_.devices.size());
        if (is_new) fabric_.devices.push_back(Device{.kind = kind, .guid = printable(guid)});
        return place->second;
    }

    Fabric& fabric_;
    std::map<std::pair<std::string, std::string>, size_t> link_at_;  // by GUID and port, the cables of hosts
    std::set<std::string> discovered_, told_;                        // GUIDs
    std::map<std::string, size_t> added_;
};

}  // namespace

void add_agents_word(Fabric& fabric, const PortsByNode& nodes) {
    AgentsWord(fabric).add(nodes);
}

}  // namespace ibcheck::fabric
