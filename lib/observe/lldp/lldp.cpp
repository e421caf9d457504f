#include "ibcheck/observe/lldp/lldp.hpp"

#include <unistd.h>

#include <algorithm>
#include <set>

#include "ibcheck/base/json.hpp"
#include "ibcheck/base/process.hpp"

namespace ibcheck::lldp {
namespace {

constexpr const char* captured_table = "etc/ibcheck/lldp.json";
// Where Debian and Enterprise Linux have it.
constexpr std::array sockets{"/run/lldpd.socket", "/run/lldpd/lldpd.socket"};
constexpr Seconds longest_run{10};
constexpr size_t max_word = 64;
// A link that flaps keeps its switch's name until a health check has had time to hear it again.
constexpr std::chrono::minutes longest_doubt(10);

const Json::Value& member(const Json::Value& object, const char* name) {
    return object.isObject() ? object[name] : Json::Value::nullSingleton();
}

// In the format json0, every element is a list, even of one.
const Json::Value& first(const Json::Value& object, const char* name) {
    const Json::Value& list = member(object, name);
    return list.isArray() ? list[0] : Json::Value::nullSingleton();
}

std::string replaced(std::string text, char letter, char by) {
    std::replace(text.begin(), text.end(), letter, by);
    return text;
}

// Without blanks, a switch's text cannot pass for another part of a drain's reason.
std::string word_of(const Json::Value& element, const char* name = "value") {
    const Json::Value& value = member(element, name);
    return value.isString() ? shorten(replaced(printable(trim(value.asString())), ' ', '_'), max_word) : "";
}

bool is_switch(const Json::Value& chassis) {
    std::vector<std::string> roles;
    for (const Json::Value& capability : member(chassis, "capability")) {
        if (member(capability, "enabled") == true) roles.push_back(word_of(capability, "type"));
    }
    return (contains(roles, "Bridge") || contains(roles, "Router")) && !contains(roles, "Station");
}

// A MAC address or an index is not what is written on the switch. The description usually is.
std::string port_name_of(const Json::Value& port) {
    const std::string type = word_of(first(port, "id"), "type");
    std::string id = word_of(first(port, "id"));
    std::string description = word_of(first(port, "descr"));
    const bool is_name = type == "ifname" || (type != "mac" && !parse_unsigned(id));
    if (!is_name && !description.empty()) return description;
    return type == "mac" ? replaced(id, ':', '-') : id;
}

std::optional<KnownSwitch> switch_in(const Json::Value& entry) {
    const Json::Value& chassis = first(entry, "chassis");
    KnownSwitch found{.chassis = word_of(first(chassis, "id")),
                      .name = word_of(first(chassis, "name")),
                      .port = port_name_of(first(entry, "port"))};
    if (!is_switch(chassis) || found.chassis.empty() || found.port.empty()) return std::nullopt;
    // In a reason, a colon ends the switch's name.
    found.name = replaced(found.name.empty() ? found.chassis : found.name, ':', '-');
    return found;
}

// No cable can be moved without a change in this. None of these files needs the firmware or the kernel's RTNL lock.
std::string link_of(const sysfs::Tree& tree, const std::string& netdev) {
    const std::string folder = "sys/class/net/" + netdev;
    return join({tree.text("proc/sys/kernel/random/boot_id"), tree.text(folder + "/ifindex"),
                 tree.text(folder + "/carrier_up_count")},
                " ");
}

std::optional<Neighbour> neighbour_of(const Port& port, const KnownSwitches& known) {
    Neighbour neighbour{.is_switch = true};
    // In one order, whichever leg goes to which switch.
    std::map<std::pair<std::string, std::string>, std::set<std::string>> switches;
    for (const Leg& leg : port.legs) {
        const auto found = known.find(leg.netdev);
        if (found == known.end()) return std::nullopt;
        const KnownSwitch& far = found->second;
        switches[{far.name, far.chassis}].insert(far.port);
        neighbour.doubtful = neighbour.doubtful || far.doubted_since || !leg.up;
    }
    std::vector<std::string> names, chassis, ports;
    for (const auto& [identity, its_ports] : switches) {
        names.push_back(identity.first);
        chassis.push_back(identity.second);
        ports.insert(ports.end(), its_ports.begin(), its_ports.end());
    }
    neighbour.name = join(names, "+");
    neighbour.guid = join(chassis, "+");
    neighbour.port_name = join(ports, "+");
    return neighbour;
}

}  // namespace

bool can_read(const sysfs::Tree& tree) {
    if (!tree.live()) return tree.exists(captured_table);
    return any_in(sockets, [](const char* path) { return access(path, W_OK) == 0; });
}

Table read_table(const sysfs::Tree& tree, Deadline deadline) {
    const auto ask = [&]() -> std::optional<std::string> {
        const std::string tool = can_read(tree) ? find_program("lldpctl") : "";
        if (tool.empty()) return std::nullopt;
        const Result<ProgramOutput> ended = run_program({tool, "-f", "json0"}, deadline, longest_run);
        return ended && ended->status == 0 ? std::optional(ended->output) : std::nullopt;
    };
    const Json::Value json = parse_json(tree.recorded(captured_table, ask).value_or("")).value_or({});
    Table table;
    for (const Json::Value& entry : member(first(json, "lldp"), "interface")) {
        const std::string netdev = word_of(entry, "name");
        if (netdev.empty() || contains(netdev, "/")) continue;
        const auto [place, is_first] = table.emplace(netdev, switch_in(entry));
        if (!is_first) place->second.reset();
        if (place->second) place->second->link = link_of(tree, netdev);
    }
    return table;
}

KnownSwitches updated(KnownSwitches known, const Table& table, const sysfs::Tree& tree, WallTime now) {
    for (const auto& [netdev, heard] : table) {
        known.erase(netdev);
        if (heard) known.emplace(netdev, *heard);
    }
    KnownSwitches kept;
    for (auto& [netdev, far] : known) {
        if (!far.doubted_since && far.link != link_of(tree, netdev)) far.doubted_since = now;
        const bool is_overdue = far.doubted_since && std::chrono::abs(now - *far.doubted_since) > longest_doubt;
        // A link that is down leads to no other switch, and its finding needs the name.
        if (!is_overdue || ends_with(tree.text("sys/class/net/" + netdev + "/operstate"), "down")) kept[netdev] = far;
    }
    return kept;
}

void recall(std::vector<Port>& ports, const KnownSwitches& known) {
    for (Port& port : ports) {
        if (!port.legs.empty()) port.neighbour = neighbour_of(port, known);
    }
}

}  // namespace ibcheck::lldp
