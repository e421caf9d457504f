#include "netdev.hpp"

#include <arpa/inet.h>

namespace ibcheck::sysfs {
namespace {

constexpr uint64_t arphrd_infiniband = 32;

std::string net_folder(const Port& port) {
    return "sys/class/infiniband/" + port.adapter.name + "/device/net/";
}

std::vector<std::string> interfaces_of(const Tree& tree, const Port& port) {
    return filtered(tree.entries(net_folder(port)), [&](const std::string& name) {
        return tree.number(net_folder(port) + name + "/dev_port").value_or(0) + 1 == static_cast<uint64_t>(port.number);
    });
}

}  // namespace

std::string home_of(const Port& port) {
    return "sys/class/infiniband/" + port.adapter.name + "/ports/" + std::to_string(port.number) + "/";
}

std::string netdev_of(const Tree& tree, const Port& port) {
    if (std::string name = tree.text(home_of(port) + "gid_attrs/ndevs/0"); !name.empty()) return name;
    const std::vector<std::string> names = interfaces_of(tree, port);
    return names.empty() ? "" : names.front();
}

std::vector<Leg> read_legs(const Tree& tree, const Port& port) {
    const std::string netdev = netdev_of(tree, port);
    if (netdev.empty()) return {};
    std::vector<Leg> legs;
    for (const std::string& slave : split(tree.text("sys/class/net/" + netdev + "/bonding/slaves"), " "))
        legs.push_back({slave, tree.text("sys/class/net/" + slave + "/operstate") != "down"});
    if (legs.empty()) legs.push_back({netdev, port.active()});
    return legs;
}

std::optional<std::vector<std::string>> read_addresses(const Tree& tree, const Port& port) {
    // The table has hundreds of slots, and the kernel fills it from the front.
    constexpr unsigned longest_gap = 16;
    std::optional<std::vector<std::string>> addresses;
    for (unsigned index = 0, gap = 0; gap < longest_gap; ++index) {
        const std::string slot = std::to_string(index);
        const std::string text = tree.text(home_of(port) + "gids/" + slot);
        in6_addr gid{};
        const bool is_read = inet_pton(AF_INET6, text.c_str(), &gid) == 1;
        if (is_read && !addresses) addresses.emplace();
        gap = is_read && !IN6_IS_ADDR_UNSPECIFIED(&gid) ? 0 : gap + 1;
        if (gap == 0 && !IN6_IS_ADDR_LINKLOCAL(&gid)) addresses->push_back(text);
        if (gap > 0 || !tree.is_copied()) continue;
        // No rule needs these, but whoever reads the capture does.
        for (const char* folder : {"gid_attrs/types/", "gid_attrs/ndevs/"})
            (void)tree.read(home_of(port) + folder + slot);
    }
    return addresses;
}

std::map<std::string, bool> read_ipoib(const Tree& tree, const Port& port) {
    std::map<std::string, bool> interfaces;
    for (const std::string& name : interfaces_of(tree, port)) {
        const std::string folder = net_folder(port) + name;
        if (tree.number(folder + "/type").value_or(arphrd_infiniband) == arphrd_infiniband)
            interfaces[name] = tree.text(folder + "/operstate") == "up";
    }
    return interfaces;
}

std::map<std::string, std::string> read_interfaces(const Tree& tree, const std::vector<std::string>& names) {
    std::map<std::string, std::string> states;
    for (const std::string& name : names) states[name] = tree.text("sys/class/net/" + name + "/operstate");
    return states;
}

bool is_in_vrf(const Tree& tree, const Port& port, unsigned gid_index) {
    const std::string netdev = tree.text(home_of(port) + "gid_attrs/ndevs/" + std::to_string(gid_index));
    return !netdev.empty() && contains(tree.text("sys/class/net/" + netdev + "/master/uevent"), "DEVTYPE=vrf");
}

}  // namespace ibcheck::sysfs
