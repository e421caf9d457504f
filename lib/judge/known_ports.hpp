#pragma once

#include "ibcheck/judge/ports.hpp"

namespace ibcheck::judge {

// What is remembered of the port in this slot.
const KnownPort* recall(const KnownPorts& known_ports, const Port& port);

// Whether `other` is a working port of the same model and board.
bool is_sibling(const Port& port, const Port& other);

// The keys of remembered ports that are gone, and not just at another address.
std::vector<std::string> lost_ports(const KnownPorts& known_ports, const Snapshot& snapshot);

}  // namespace ibcheck::judge
