#include <algorithm>
#include <cerrno>
#include <map>
#include <set>

#include "netdev.hpp"
#include "pci.hpp"

namespace ibcheck::sysfs {
namespace {

constexpr const char* devices = "sys/class/infiniband/";
constexpr uint64_t smi_disabled = 0x400;

// For a tree that lacks the driver's link. Names can be changed, so this is the last resort.
constexpr std::array<std::pair<std::string_view, const char*>, 9> drivers_by_name{{
    {"mlx5_", "mlx5_core"},
    {"mlx4_", "mlx4_core"},
    {"mthca", "ib_mthca"},
    {"qib", "ib_qib"},
    {"hfi1_", "hfi1"},
    {"hfi2_", "hfi2"},
    {"efa_", "efa"},
    {"i40iw", "i40iw"},
    {"rxe", "rxe"},
}};

// The number and the word of "4: ACTIVE".
std::pair<std::optional<uint64_t>, std::string> numbered(const std::string& text) {
    const size_t colon = text.find(':');
    if (colon == std::string::npos) return {std::nullopt, ""};
    return {parse_unsigned(text.substr(0, colon)), std::string(trim(text.substr(colon + 1)))};
}

// 0002:c903:00f9:bfa0, or the second half of a GID, as 0x0002c90300f9bfa0. Empty for zero or nonsense.
std::string read_guid(std::string text) {
    text.erase(std::remove(text.begin(), text.end(), ':'), text.end());
    if (text.size() == 32) text.erase(0, 16);
    return text.size() == 16 && parse_unsigned(text, 16).value_or(0) != 0 ? "0x" + text : "";
}

Role role_of(const Tree& tree, const std::string& home, const Adapter& adapter) {
    const uint64_t type = numbered(tree.text(home + "/node_type")).first.value_or(1);
    if (type == 4 || adapter.driver == "i40iw") return Role::Iwarp;
    if (type != 1 || adapter.driver == "efa") return Role::NoRc;
    if (contains(tree.link_name(home + "/device"), ".sf.") || is_virtual_function(tree, home + "/device"))
        return Role::VirtualFunction;
    return starts_with(adapter.name, "smi") ? Role::Smi : Role::Data;
}

Adapter read_adapter(const Tree& tree, const std::string& name) {
    const std::string home = devices + name;
    Adapter adapter;
    adapter.name = name;
    if (const std::string parent = tree.link_name(home + "/device"); is_pci_address(parent)) adapter.pci = parent;
    adapter.driver = tree.link_name(home + "/device/driver");
    for (const auto& [prefix, driver] : drivers_by_name) {
        if (adapter.driver.empty() && starts_with(name, prefix)) adapter.driver = driver;
    }
    adapter.guid = read_guid(tree.text(home + "/node_guid"));
    adapter.model = tree.text(home + "/hca_type");
    adapter.board = tree.text(home + "/board_id");
    adapter.firmware = tree.text(home + "/fw_ver");
    adapter.role = role_of(tree, home, adapter);
    if (!adapter.pci.empty() && adapter.role == Role::Data) {
        adapter.image_guid = read_guid(tree.text(home + "/sys_image_guid"));
        adapter.bridges = bridges_above(tree, adapter.pci);
    }
    adapter.slot = read_slot(tree, home + "/device", "current");
    adapter.generation = tree.live() ? tree.inode(home) : 0;
    return adapter;
}

Port list_port(const Tree& tree, const Adapter& adapter, int number) {
    Port port;
    port.adapter = adapter;
    port.number = number;
    port.guid = adapter.guid;
    // Kernels from before RoCE have no such file.
    const std::optional<std::string> layer = tree.read(home_of(port) + "link_layer");
    if (layer || tree.exists(home_of(port) + "link_layer"))
        port.link_layer = from_name<LinkLayer>(layer.value_or("")).value_or(LinkLayer::Other);
    if (port.is_roce()) port.addresses = read_addresses(tree, port);
    if (port.link_layer != LinkLayer::InfiniBand) return port;
    if (const std::string guid = read_guid(tree.text(home_of(port) + "gids/0")); !guid.empty()) port.guid = guid;
    return port;
}

// A real card is slow to give its vital product data, and these functions do not run at 4X.
void read_purpose(const Tree& tree, Port& port) {
    Adapter& adapter = port.adapter;
    const bool at_4x = port.active() && port.rate && port.rate->lanes == 4;
    if (adapter.pci.empty() || adapter.role != Role::Data || adapter.driver != "mlx5_core" || (at_4x && tree.live()))
        return;
    const std::string function = devices + adapter.name + "/device";
    const std::optional<bool> management = is_nvlink_management(tree, function);
    if (management.value_or(false)) adapter.role = Role::NvlinkManagement;
    adapter.role_unsure = !management && port.active() && !at_4x && tree.read_error(function + "/vpd") != 0;
}

void read_pcie(const Tree& tree, Port& port) {
    Adapter& adapter = port.adapter;
    adapter.uplinks = read_uplinks(tree, adapter.bridges);
    const bool narrow = adapter.slot && port.rate && adapter.slot->gbps() < port.rate->payload_gbps(port.link_layer);
    if (narrow || any_in(adapter.uplinks, [](const Uplink& link) { return link.degraded(); }))
        adapter.in_guest = is_guest(tree);
}

void add_uverbs(const Tree& tree, std::vector<Port>& ports) {
    const std::string home = "sys/class/infiniband_verbs";
    const Result<std::vector<std::string>> nodes = tree.list(home);
    // A live node without the folder lacks ib_uverbs. A capture without it was cut short.
    if (!nodes || (!tree.exists(home) && !tree.live())) return;
    std::map<std::string, std::optional<uint64_t>> abis;
    std::map<std::string, bool> in_dev;
    // An older capture says nothing of /dev.
    const bool has_dev = tree.live() || tree.exists("dev/infiniband");
    bool complete = true;
    for (const std::string& node : *nodes) {
        if (!starts_with(node, "uverbs")) continue;
        const std::string folder = join({home, node}, "/");
        const std::string device = tree.text(folder + "/ibdev");
        complete = complete && !device.empty();
        abis[device] = tree.number(folder + "/abi_version");
        if (has_dev) in_dev[device] = tree.exists("dev/infiniband/" + node);
    }
    for (Port& port : ports) {
        const auto found = abis.find(port.adapter.name);
        if (found != abis.end()) port.adapter.uverbs_abi = found->second;
        if (found != abis.end() || complete) port.adapter.uverbs = found != abis.end();
        if (in_dev.count(port.adapter.name) > 0) port.adapter.device_node = in_dev[port.adapter.name];
    }
}

// An SMI device, whatever its name, has no verbs and shares its function with one that has.
void find_smi_devices(std::vector<Port>& ports) {
    std::set<std::string> with_verbs;
    for (const Port& port : ports) {
        if (!port.adapter.pci.empty() && port.adapter.uverbs.value_or(false)) with_verbs.insert(port.adapter.pci);
    }
    for (Port& port : ports) {
        Adapter& adapter = port.adapter;
        if (adapter.role == Role::Data && !adapter.uverbs.value_or(true) && with_verbs.count(adapter.pci) > 0)
            adapter.role = Role::Smi;
        if (adapter.role == Role::Smi && adapter.uverbs.value_or(false)) adapter.role = Role::Data;
    }
}

// The port with the same GUID, as libibumad pairs them, or else the first plane.
std::optional<SmiPort> smi_port_for(const Port& port, const std::vector<Port>& ports) {
    std::optional<SmiPort> found;
    for (const Port& other : ports) {
        if (other.adapter.role != Role::Smi || port.adapter.pci.empty() || other.adapter.pci != port.adapter.pci)
            continue;
        if (other.guid == port.guid) return SmiPort{other.adapter.name, other.number};
        if (!found && port.number == 1) found = SmiPort{other.adapter.name, other.number};
    }
    return found;
}

}  // namespace

Snapshot list_ports(const Tree& tree) {
    Snapshot snapshot;
    snapshot.hostname = tree.text("proc/sys/kernel/hostname");
    snapshot.boot_id = tree.text("proc/sys/kernel/random/boot_id");
    snapshot.uptime = read_uptime(tree);
    const Result<std::vector<std::string>> names = tree.list(devices);
    if (!names) snapshot.unreadable.push_back(names.error().message);
    for (const std::string& name : names.value_or({})) {
        const Adapter adapter = read_adapter(tree, name);
        const size_t before = snapshot.ports.size();
        for (const std::string& entry : tree.entries(devices + name + "/ports")) {
            const std::optional<uint64_t> number = parse_unsigned(entry);
            if (number && *number < 256) snapshot.ports.push_back(list_port(tree, adapter, static_cast<int>(*number)));
        }
        if (snapshot.ports.size() == before) snapshot.unreadable.push_back("the ports of " + name);
    }
    add_uverbs(tree, snapshot.ports);
    find_smi_devices(snapshot.ports);
    return snapshot;
}

void read_state(const Tree& tree, Port& port) {
    constexpr std::array states{PortState::Unknown, PortState::Down,   PortState::Init,
                                PortState::Init,    PortState::Active, PortState::Active};
    // These are the reader's own trouble, or that of a device that is just being removed.
    constexpr std::array harmless{0, EACCES, EPERM, ENODEV, ENOMEM, EMFILE, ENFILE};
    const std::string path = home_of(port) + "state";
    const std::optional<std::string> text = tree.read(path);
    const int error = text ? 0 : tree.read_error(path);
    if (std::count(harmless.begin(), harmless.end(), error) == 0) port.answer = Answer::Failed;
    const auto [state, word] = numbered(text.value_or(""));
    if (state && *state < states.size()) port.state = states.at(*state);
    if (port.state == PortState::Init && port.link_layer != LinkLayer::InfiniBand) port.state = PortState::Down;
    port.state_text = word;
}

void read_link(const Tree& tree, Port& port) {
    const std::string home = home_of(port);
    read_state(tree, port);
    if (port.answer == Answer::Failed) return;
    const std::string physical = port.active() ? "" : numbered(tree.text(home + "phys_state")).second;
    if (!physical.empty()) port.state_text += "/" + physical;
    port.link_up = port.active() || physical == "LinkUp";
    port.rate = parse_rate(tree.text(home + "rate"));
    if (port.link_layer != LinkLayer::InfiniBand) return read_beside_link(tree, port, 0);
    port.lid = static_cast<unsigned>(tree.number(home + "lid", 16).value_or(0));
    port.sm_lid = static_cast<unsigned>(tree.number(home + "sm_lid", 16).value_or(0));
    read_beside_link(tree, port, tree.number(home + "cap_mask", 16).value_or(0));
}

void read_beside_link(const Tree& tree, Port& port, uint64_t cap_mask) {
    if (port.active()) read_pcie(tree, port);
    if (port.is_roce()) port.legs = read_legs(tree, port);
    if (port.link_layer != LinkLayer::InfiniBand) return;
    port.smi = (cap_mask & smi_disabled) == 0 && tree.text(home_of(port) + "has_smi") != "0";
    port.ipoib = read_ipoib(tree, port);
    read_purpose(tree, port);
}

void relate_ports(std::vector<Port>& ports) {
    std::set<std::string> management;
    std::map<std::string, size_t> unsure;
    for (const Port& port : ports) {
        if (port.adapter.role == Role::NvlinkManagement) management.insert(card_of(port.adapter.pci));
        if (port.adapter.role_unsure) ++unsure[card_of(port.adapter.pci)];
    }
    for (Port& port : ports) {
        Adapter& adapter = port.adapter;
        if (management.count(card_of(adapter.pci)) > 0) adapter.role = Role::NvlinkManagement;
        // Such a card has several functions up, and all of them narrow.
        adapter.role_unsure = adapter.role_unsure && unsure[card_of(adapter.pci)] > 1;
        if (!port.smi) port.smi_port = smi_port_for(port, ports);
    }
}

Snapshot observe_ports(const Tree& tree) {
    Snapshot snapshot = list_ports(tree);
    for (Port& port : snapshot.ports) read_link(tree, port);
    relate_ports(snapshot.ports);
    return snapshot;
}

}  // namespace ibcheck::sysfs
