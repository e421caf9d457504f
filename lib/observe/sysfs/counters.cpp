#include "ibcheck/model/counters.hpp"
#include "netdev.hpp"
#include "pci.hpp"

namespace ibcheck::sysfs {
namespace {

// mlx5's and Soft-RoCE's names.
constexpr std::array rnr_counters{"rnr_nak_retry_err", "rcvd_rnr_err"};

// Omni-Path counts ordinary link-level replays in these, and its fabric manager gives both a weight of 0.
constexpr std::array omni_path_replays{"local_link_integrity_errors", "link_error_recovery"};

void read_into(Sample& sample, const Tree& tree, const std::string& folder, std::string_view name) {
    if (const auto value = tree.number(folder + std::string(name))) sample.values[std::string(name)] = *value;
}

Sample flaps_from(std::string_view source, std::optional<uint64_t> count) {
    Sample sample{.source = std::string(source), .end = End::Host, .wide = true};
    if (count) sample.values[std::string(flap_counter)] = *count;
    return sample;
}

// An Ethernet port's link_downed in `counters` is not kept up.
Sample read_roce_flaps(const Tree& tree, const Port& port) {
    constexpr const char* of_driver = "hw_counters/link_downed";
    constexpr const char* of_phy = "link_down_events_phy";
    if (const auto count = tree.number(home_of(port) + of_driver)) return flaps_from(of_driver, count);
    const std::string netdev = netdev_of(tree, port);
    if (netdev.empty()) return {};
    const std::optional<std::string> events = tree.recorded("etc/ibcheck/ethtool/" + netdev + "/" + of_phy, [&] {
        const std::optional<uint64_t> count = ethtool_statistic(netdev, of_phy);
        return count ? std::optional(std::to_string(*count)) : std::nullopt;
    });
    if (events) return flaps_from(of_phy, parse_unsigned(*events));
    const std::string file = "/net/" + netdev + "/carrier_down_count";
    const std::optional<uint64_t> falls = tree.number("sys/class" + file);
    return flaps_from(carrier_source,
                      falls ? falls : tree.number("sys/class/infiniband/" + port.adapter.name + "/device" + file));
}

}  // namespace

std::optional<Seconds> read_uptime(const Tree& tree) {
    const std::string uptime = tree.text("proc/uptime");
    const std::optional<double> seconds = parse_decimal(uptime.substr(0, uptime.find(' ')));
    return seconds ? std::optional(Seconds(*seconds)) : std::nullopt;
}

void read_counters(const Tree& tree, Port& port) {
    const bool roce = port.link_layer == LinkLayer::Ethernet;
    Sample errors{.source = "counters", .end = End::Host};
    for (const CounterRule& rule : counter_rules) {
        if (!roce || rule.name != flap_counter) read_into(errors, tree, home_of(port) + "counters/", rule.name);
    }
    read_into(errors, tree, home_of(port) + "counters/", "port_xmit_wait");
    for (const char* name : omni_path_replays) {
        if (port.adapter.is_omni_path()) port.harmless.insert(errors.values.extract(name));
    }
    Sample transport{.source = "hw_counters", .end = End::Host, .wide = true};
    for (const char* name : retry_counters) read_into(transport, tree, home_of(port) + "hw_counters/", name);
    for (const char* name : rnr_counters) read_into(transport, tree, home_of(port) + "hw_counters/", name);

    port.samples = filtered(
        std::vector{errors, transport, roce ? read_roce_flaps(tree, port) : Sample(), read_aer(tree, port.adapter)},
        [](const Sample& sample) { return !sample.values.empty(); });
}

void observe_counters(const Tree& tree, Snapshot& snapshot) {
    snapshot.uptime = read_uptime(tree);
    for (Port& port : snapshot.ports) {
        if (port.checked) read_counters(tree, port);
    }
}

uint64_t retransmissions(const Tree& tree, const Port& port) {
    uint64_t total = 0;
    for (const char* name : retry_counters) total += tree.number(home_of(port) + "hw_counters/" + name).value_or(0);
    return total;
}

}  // namespace ibcheck::sysfs
