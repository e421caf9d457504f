// The configuration as it applies to one node in one partition.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "ibcheck/base/time.hpp"
#include "ibcheck/model/counters.hpp"
#include "ibcheck/model/finding.hpp"
#include "ibcheck/model/policy.hpp"

namespace ibcheck::config {

// What is left of one `Ports=` line. No port is in two sets.
struct PortSet {
    std::vector<std::string> ports;  // each with its number
    std::string fabric;
};

// One item of Firmware= or Stack=.
struct Expected {
    std::string model;  // or board id; empty for any adapter
    std::string version;
};

struct PortRange {
    unsigned first = 960, last = 991;

    // The ports that an agent may take, in order: the first four, without 988, where Lustre listens and logs every
    // other caller.
    std::vector<unsigned> usable() const;
};

struct Settings {
    Mode mode = Mode::Enforce;
    Level level = Level::Pairs;
    Seconds timeout{15};
    DrainCap max_drained;
    unsigned max_requeues = 2;
    bool auto_resume = true;
    Seconds quiet_time{600};
    Seconds health_interval{300};       // 0 for never
    Seconds line_rate_interval{86400};  // likewise
    bool allow_off = false;
    std::vector<LinkLayer> link_layers;  // empty: InfiniBand, and RoCE on a node that does not use that
    PortRange port_range;
    std::string key_file;  // empty: Slurm's key or MUNGE
    std::string state_dir = "/var/lib/ibcheck";
    bool management_packets = true;
    std::string node_name_map;  // empty: where infiniband-diags keeps it
    std::string metrics_file, notify_program;

    std::optional<std::string> link_tool;  // absent: mlxlink or mstlink, where installed; empty: none

    std::vector<PortSet> port_sets;
    bool only_named_ports = false;                  // otherwise they count beside the usual ones
    std::map<std::string, std::string> switches;    // by port
    std::map<std::string, TrafficOptions> traffic;  // likewise
    std::map<std::string, double> port_rates;       // likewise
    std::map<std::string, double> fabric_rates;     // likewise, from Rate= beside Fabric=, which PortRate= beats
    unsigned min_ports = 0;
    std::optional<double> rate;
    std::vector<Expected> firmware, stack;
    std::optional<std::vector<std::string>> ipoib;  // absent: the interfaces that the node remembers
    std::map<std::string, Limits> counter_limits;
    std::map<std::string, Severity> severities;

    bool counts(LinkLayer layer) const;
    // The `Ports=` line that names this port, if any.
    const PortSet* set_of(const std::string& port) const;
    std::optional<double> rate_of(const std::string& port) const;
    Limits limits_of(const CounterRule& rule) const;
    // Applies the `Finding=` lines.
    void grade(Findings& findings) const;
};

}  // namespace ibcheck::config
