#pragma once

#include "ibcheck/config/settings.hpp"
#include "ibcheck/model/snapshot.hpp"
#include "ibcheck/model/state.hpp"

namespace ibcheck::judge {

// For this long after a boot, drivers and links may still be coming up.
inline constexpr Seconds boot_time = std::chrono::minutes(5);

// Decides which ports count, and says of each other one why not. Comes before any counter is read, because reading
// those of some devices fills the kernel log. A port whose state has not been read yet is taken to be ACTIVE.
void select_ports(std::vector<Port>& ports, const config::Settings& settings, const State& state = {});

// Whether a port that is remembered, and that `Ports` does not name, should be there.
bool is_needed(const KnownPort& known, const config::Settings& settings);

// The port.*, pcie.slow and ipoib.down rules, and adapter.failed for a port that cannot be read.
Findings judge_ports(const Snapshot& snapshot, const config::Settings& settings, const KnownPorts& known_ports);

bool has_new_lid(const KnownPorts& known_ports, const Port& port, Seconds uptime);

// Marks the ports that are remembered, and gives them their cables' part and serial numbers: those just read, or else
// those remembered.
void label_cables(std::vector<Port>& ports, const KnownPorts& known_ports);

// Adds the active ports, and drops those that have moved or no longer count.
void remember(KnownPorts& known_ports, const Snapshot& snapshot);

}  // namespace ibcheck::judge
