#pragma once

#include "ibcheck/judge/ports.hpp"

namespace ibcheck::judge {

// What is remembered of the port in this slot.
const KnownPort* recall(const KnownPorts& known_ports, const Port& port);

// The keys of remembered ports that are gone, and not just at another address.
std::vector<std::string> lost_ports(const KnownPorts& known_ports, const Snapshot& snapshot);

}  // namespace ibcheck::judge
