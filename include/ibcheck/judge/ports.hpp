#pragma once

#include "ibcheck/config/settings.hpp"
#include "ibcheck/model/snapshot.hpp"
#include "ibcheck/model/state.hpp"

namespace ibcheck::judge {

// Decides which ports count, and says of each other one why not. Comes before any counter is read, because reading
// those of some devices fills the kernel log.
void select_ports(std::vector<Port>& ports, const config::Settings& settings);

// The port.* and pcie.slow rules.
Findings judge_ports(const Snapshot& snapshot, const config::Settings& settings, const KnownPorts& known_ports);

bool has_new_lid(const KnownPorts& known_ports, const Port& port, Seconds uptime);

// Adds the active ports, and drops those that have moved or no longer count.
void remember(KnownPorts& known_ports, const Snapshot& snapshot);

}  // namespace ibcheck::judge
