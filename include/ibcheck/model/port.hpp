// What an observer can say of one port.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ibcheck/base/names.hpp"

namespace ibcheck {
inline namespace model {

enum class LinkLayer { InfiniBand, Ethernet, Other };
constexpr auto names(LinkLayer) {
    return std::array{"InfiniBand", "Ethernet", "other"};
}

enum class PortState { Unknown, Down, Init, Active };
constexpr auto names(PortState) {
    return std::array{"unknown", "down", "init", "active"};
}

// What an RDMA device is for.
enum class Role { Data, Smi, NvlinkManagement, VirtualFunction, Iwarp, NoRc };

struct Rate {
    double gbps = 0;
    int lanes = 0;
    std::string speed;  // SDR to XDR

    std::string text() const;  // 100 Gb/s (4X EDR)
    // Up to QDR, InfiniBand's line coding takes a fifth of the rate. That is all that tells QDR from FDR10.
    double payload_gbps(LinkLayer layer) const;
};

// Reads sysfs's "100 Gb/sec (4X EDR)".
std::optional<Rate> parse_rate(std::string_view text);

template <class Visit>
void fields(Visit& visit, Rate& rate) {
    visit("gbps", rate.gbps);
    visit("lanes", rate.lanes);
    visit("speed", rate.speed);
}

// The PCIe link as it trained.
struct Slot {
    double gigatransfers = 0;
    int lanes = 0;
};

struct Adapter {
    std::string name, pci, guid, driver, model, board, firmware;
    Role role = Role::Data;
    std::optional<Slot> slot;
    // Changes when the driver is reloaded. Zero in a capture.
    uint64_t generation = 0;
    // Whether it has a uverbs device, where that can be told.
    std::optional<bool> uverbs;
    std::optional<uint64_t> uverbs_abi;
};

// The other end of the cable.
struct Neighbour {
    std::string guid, name;
    int port = 0;
    bool is_switch = false;
    unsigned lid = 0;  // at which it has answered pings; not shown
    // The best that both ends support and enable, and what they run at. Absent where they were not read just now.
    std::optional<Rate> best, running;
    // The best that both ends support, enabled or not.
    std::optional<Rate> supported;
};

template <class Visit>
void fields(Visit& visit, Neighbour& neighbour) {
    visit("guid", neighbour.guid);
    visit("name", neighbour.name);
    visit("port", neighbour.port);
    visit("is_switch", neighbour.is_switch);
    visit.sparse("best", neighbour.best);
    visit.sparse("running", neighbour.running);
    visit.sparse("supported", neighbour.supported);
}

enum class End { Host, Far };
constexpr auto names(End) {
    return std::array{"host", "far"};
}

using Counts = std::map<std::string, uint64_t>;

// One reading of the counters at one end. A counter that could not be read is absent, never zero.
struct Sample {
    // Names the registers that were read. Only samples from one source can be compared.
    std::string source;
    End end = End::Host;
    // False where the counters have their PortCounters widths, and stop at their ceilings.
    bool wide = false;
    Counts values;
};

template <class Visit>
void fields(Visit& visit, Sample& sample) {
    visit("source", sample.source);
    visit("end", sample.end);
    visit("wide", sample.wide);
    visit("values", sample.values);
}

struct Port {
    Adapter adapter;
    int number = 1;
    LinkLayer link_layer = LinkLayer::InfiniBand;
    PortState state = PortState::Unknown;
    std::string state_text;  // DOWN/Polling
    std::optional<Rate> rate;
    unsigned lid = 0, sm_lid = 0;
    std::string guid;
    bool smi = true;  // can send subnet management packets

    bool checked = false;
    std::string skipped;  // why it is not checked

    std::vector<Sample> samples;
    std::optional<Neighbour> neighbour;
    std::string subnet_manager;  // its GUID

    std::string name() const;  // mlx5_0:1
    // Outlives a renaming of the device: the PCI address, else the node GUID, and the number.
    std::string key() const;
    // All that was read at one end, a 64-bit counter standing for its narrow twin.
    Counts counts(End end) const;
    bool active() const { return state == PortState::Active; }
    bool has_lid() const { return link_layer == LinkLayer::InfiniBand && lid > 0 && lid < 0xc000; }
    bool has_rc() const { return adapter.role == Role::Data || adapter.role == Role::VirtualFunction; }
};

}  // namespace model
}  // namespace ibcheck
