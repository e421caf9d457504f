#pragma once

#include "ibcheck/model/snapshot.hpp"
#include "ibcheck/observe/sysfs/tree.hpp"

namespace ibcheck::sysfs {

// Where a capture keeps the devices that libibverbs listed, one to a line.
inline constexpr const char* captured_verbs_devices = "etc/ibcheck/verbs-devices";

// The node and its ports, with no counter read and no port selected yet.
Snapshot observe_ports(const Tree& tree);

// Adds the software stack, and the adapters that have no device.
void observe_stack(const Tree& tree, Snapshot& snapshot);

// Adds the time, and samples of the ports that count.
void observe_counters(const Tree& tree, Snapshot& snapshot);

std::optional<Seconds> read_uptime(const Tree& tree);

// How often a port has had to send again, by the driver's counters. Other programs' traffic raises it too.
uint64_t retransmissions(const Tree& tree, const Port& port);

}  // namespace ibcheck::sysfs
