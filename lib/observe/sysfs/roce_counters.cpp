#include <net/if.h>

#include "ibcheck/model/counters.hpp"
#include "netdev.hpp"
#include "roce.hpp"

namespace ibcheck::sysfs {
namespace {

struct Statistic {
    std::string_view name;       // the driver's, in which # stands for a priority
    std::string_view counter{};  // the rule that judges it. Without one, it is only recorded, under its own name.
};

constexpr const char* mlx5_falls = "link_down_events_phy";

// Where an interface has several for one rule, the first counts.
constexpr Statistic known_statistics[]{
    // mlx5 gives netlink the same register, but gives 0 there if the firmware does not answer.
    {mlx5_falls, flap_counter},
    {netlink_falls, flap_counter},
    {netlink_bad_blocks, fec_counter},

    // mlx5
    {"rx_pcs_symbol_err_phy", pcs_counter},
    {"rx_crc_errors_phy", crc_counter},
    {"tx_pause_storm_warning_events", storm_counter},
    {"tx_pause_storm_error_events"},
    {"rx_pause_ctrl_phy"},
    {"tx_pause_ctrl_phy"},
    {"rx_prio#_pause_duration"},
    {"tx_prio#_pause_duration"},
    {"rx_discards_phy"},
    {"rx_oversize_pkts_phy"},

    // Broadcom
    {"link_down_events", flap_counter},
    {"rx_fec_uncorrectable_blocks", fec_counter},
    {"rx_pcs_symbol_err", pcs_counter},
    {"rx_fcs_err_frames", crc_counter},
    {"rx_pause_frames"},
    {"tx_pause_frames"},
    {"rx_pfc_frames"},
    {"tx_pfc_frames"},
    {"pfc_pri#_rx_duration_us"},
    {"pfc_pri#_tx_duration_us"},
    {"continuous_roce_pause_events"},
    {"rx_stat_discard"},
    {"rx_ovrsz_frames"},

    // Intel
    {"rx_crc_errors.nic", crc_counter},
    {"link_xoff_rx.nic"},
    {"link_xoff_tx.nic"},
    {"rx_priority_#_xoff.nic"},
    {"tx_priority_#_xoff.nic"},
    {"rx_dropped.nic"},
    {"rx_oversize.nic"},
};

bool is_named(const Statistic& statistic, std::string_view name) {
    return std::equal(statistic.name.begin(), statistic.name.end(), name.begin(), name.end(),
                      [](char wanted, char letter) { return wanted == '#' ? is_digit(letter) : wanted == letter; });
}

bool is_known_statistic(std::string_view name) {
    return any_in(known_statistics, [&](const Statistic& statistic) { return is_named(statistic, name); });
}

// A capture has a file for each.
Counts read_statistics(const Tree& tree, const std::string& netdev) {
    const std::string folder = "etc/ibcheck/ethtool/" + netdev + "/";
    Counts all;
    if (!tree.live()) {
        for (const std::string& name : tree.entries(folder)) {
            if (const std::optional<uint64_t> value = tree.number(folder + name)) all[name] = *value;
        }
        return all;
    }
    all = ethtool_statistics(netdev, is_known_statistic);
    if (all.count(mlx5_falls) == 0) all.merge(ask_ethtool(netdev, EthtoolQuery::LinkState).value_or({}));
    all.merge(ask_ethtool(netdev, EthtoolQuery::Fec).value_or({}));
    for (const auto& [name, value] : all) tree.keep(folder + name, std::to_string(value));
    return all;
}

std::optional<uint64_t> read_carrier_falls(const Tree& tree, const Port& port, const Leg& leg) {
    const std::string file = "/net/" + leg.netdev + "/carrier_down_count";
    const std::optional<uint64_t> falls = tree.number("sys/class" + file);
    return falls ? falls : tree.number("sys/class/infiniband/" + port.adapter.name + "/device" + file);
}

bool is_set_down(const Tree& tree, const Leg& leg) {
    return (tree.number("sys/class/net/" + leg.netdev + "/flags", 16).value_or(IFF_UP) & IFF_UP) == 0;
}

// A source is named after its register, so that a change of register begins a new series.
Sample flaps_among(const Counts& statistics, std::optional<uint64_t> carrier_falls) {
    Sample sample{.source = std::string(carrier_source), .end = End::Host, .wide = true};
    std::optional<uint64_t> falls = carrier_falls;
    for (const Statistic& statistic : known_statistics) {
        const auto found = statistics.find(std::string(statistic.name));
        if (statistic.counter != flap_counter || found == statistics.end()) continue;
        sample.source = found->first;
        falls = found->second;
        break;
    }
    if (falls) sample.values[std::string(flap_counter)] = *falls;
    return sample;
}

Sample errors_among(const Counts& statistics, std::optional<uint64_t> carrier_falls) {
    Sample sample{.source = "ethtool", .end = End::Host, .wide = true};
    for (const Statistic& statistic : known_statistics) {
        if (statistic.counter == flap_counter) continue;
        for (const auto& [name, value] : statistics) {
            if (is_named(statistic, name))
                sample.values.emplace(statistic.counter.empty() ? name : statistic.counter, value);
        }
    }
    // A reset of the firmware makes the link train, and may clear the count of flaps that would show it.
    if (carrier_falls && !sample.values.empty()) sample.values[std::string(carrier_source)] = *carrier_falls;
    return sample;
}

}  // namespace

std::string name_in_bond(const Tree& tree, const Port& port, const Leg& leg) {
    return port.is_bond() || leg.netdev != netdev_of(tree, port) ? leg.netdev : "";
}

std::vector<Sample> read_leg_samples(const Tree& tree, const Port& port) {
    constexpr const char* of_driver = "hw_counters/link_downed";
    std::vector<Sample> samples;
    const std::optional<uint64_t> own_falls = port.is_bond() ? std::nullopt : tree.number(home_of(port) + of_driver);
    if (own_falls) {
        samples.push_back(
            {.source = of_driver, .end = End::Host, .wide = true, .values = {{std::string(flap_counter), *own_falls}}});
    }
    for (const Leg& leg : port.legs) {
        const std::string name = name_in_bond(tree, port, leg);
        // A rise needs a value at two readings in a row. So a sample without values leaves out the times on both sides.
        const auto add = [&](Sample sample, bool counts) {
            if (sample.values.empty()) return;
            if (!counts) sample.values.clear();
            if (!name.empty()) sample.source += leg_mark + name;
            samples.push_back(std::move(sample));
        };
        const Counts statistics = read_statistics(tree, leg.netdev);
        const std::optional<uint64_t> carrier_falls = read_carrier_falls(tree, port, leg);
        if (!own_falls) add(flaps_among(statistics, carrier_falls), !is_set_down(tree, leg));
        add(errors_among(statistics, carrier_falls), leg.up);
    }
    return samples;
}

}  // namespace ibcheck::sysfs
