#include "discover.hpp"

#include <infiniband/ibnetdisc.h>

#include <set>

#include "ibcheck/observe/mad/field.hpp"
#include "ibcheck/observe/mad/link.hpp"

namespace ibcheck::fabric {
namespace {

constexpr unsigned physically_up = 5;

mad::Reply reply_of(const uint8_t (&attribute)[IB_SMP_DATA_SIZE]) {
    mad::Reply reply;
    std::copy(std::begin(attribute), std::end(attribute), reply.data.begin());
    return reply;
}

std::optional<Rate> rate_at(const ibnd_port_t& port) {
    // A switch keeps its capabilities in port 0.
    const ibnd_port_t* base = port.node->type == IB_NODE_SWITCH ? port.node->ports[0] : &port;
    if (base == nullptr) return std::nullopt;
    mad::LinkEnd end = mad::LinkEnd::from(reply_of(port.info), reply_of(base->info));
    end.add_fdr10(reply_of(port.ext_info));
    return mad::running_rate(end);
}

class Discoverer {
  public:
    void scan_from(const Port& port) {
        if (own_ports_.count(port.guid) > 0) return;
        // libibnetdisc would complain on stderr, and say less.
        if (const auto agent = mad::open_agent(port); !agent) return note(port, agent.error().message);
        SmiPort sender = port.smi_port.value_or(SmiPort{port.adapter.name, port.number});
        ibnd_config config{};
        config.flags = IBND_CONFIG_MLX_EPI;
        // A packet that a bad cable loses for good would hide that cable, and perhaps a whole switch.
        config.timeout_ms = 200;
        config.retries = 10;
        const std::unique_ptr<ibnd_fabric_t, void (*)(ibnd_fabric_t*)> subnet(
            ibnd_discover_fabric(sender.device.data(), sender.number, nullptr, &config), ibnd_destroy_fabric);
        if (!subnet || subnet->nodes == nullptr || subnet->nodes->next == nullptr)
            return note(port, "nothing answered, which an M_Key or a virtual function can cause");
        found.subnets.push_back({port, port.name(), {}});
        for (const ibnd_node_t* node = subnet->nodes; node != nullptr; node = node->next) {
            for (int number = 1; number <= node->numports; ++number) {
                if (node->ports[number] != nullptr) add_cable(*node->ports[number]);
            }
        }
    }

    Discovery found;

  private:
    void note(const Port& port, const std::string& why) {
        found.notes.push_back(code::check_skipped("the subnet of " + port.name() + " was not scanned: " + why));
    }

    Socket socket_of(const ibnd_port_t& port) {
        using Kind = Device::Kind;
        const ibnd_node_t& node = *port.node;
        const auto [place, is_new] = devices_.try_emplace(node.guid, found.fabric.devices.size());
        Socket socket{place->second, std::to_string(port.portnum)};
        if (!is_new) return socket;
        const bool is_switch = node.type == IB_NODE_SWITCH;
        found.fabric.devices.push_back(
            Device{.kind = is_switch                     ? Kind::Switch
                           : node.type == IB_NODE_ROUTER ? Kind::Router
                                                         : Kind::Adapter,
                   .guid = mad::guid_text(node.guid),
                   .description = printable(trim({node.nodedesc, strnlen(node.nodedesc, IB_SMP_DATA_SIZE)})),
                   .model = mad::field(reply_of(node.info), IB_NODE_DEVID_F),
                   .ports = static_cast<size_t>(node.numports)});
        // The path's first hop leaves this host.
        const ib_dr_path_t& path = node.path_portid.drpath;
        if (is_switch && path.cnt > 0)
            found.subnets.back().routes[socket.device] = {node.smalid, {path.p + 2, path.p + path.cnt + 1}};
        return socket;
    }

    void add_cable(const ibnd_port_t& port) {
        const Socket near = socket_of(port);
        if (port.node->type == IB_NODE_CA) own_ports_.insert(mad::guid_text(port.guid));
        if (port.remoteport == nullptr) {
            if (mad::field(reply_of(port.info), IB_PORT_PHYS_STATE_F) == physically_up) found.silent.push_back(near);
            return;
        }
        const Socket far = socket_of(*port.remoteport);
        if (!cabled_.insert(std::min(near, far)).second) return;
        const std::optional<Rate> rate = rate_at(port);
        found.fabric.connect(Link{
            .ends = {near, far}, .rate = rate ? rate : rate_at(*port.remoteport), .subnet = found.subnets.back().name});
    }

    std::map<uint64_t, size_t> devices_;
    std::set<Socket> cabled_;
    std::set<std::string> own_ports_;  // the GUIDs of the hosts' ports that were found
};

}  // namespace

Discovery discover(const std::vector<Port>& ports) {
    Discoverer discoverer;
    for (const Port& port : ports) discoverer.scan_from(port);
    return std::move(discoverer.found);
}

}  // namespace ibcheck::fabric
