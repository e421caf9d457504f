// One reading of the cables from a port's leaf to other switches.
#pragma once

#include "ibcheck/model/uplinks.hpp"
#include "ibcheck/observe/mad/agent.hpp"

namespace ibcheck::mad {

// It sends the leaf two packets, and one for each port that is down. An uplink costs four, and each switch beyond one.
// The other ports are asked, and names are read, once a day. Nothing if the port's leaf is not `known`, or is silent.
// `counters` says whether the leaf gives its counters to this port.
std::optional<LeafReading> read_uplinks(Agent& agent, const KnownLeaf& known, bool counters, WallTime now);

// Whether no other host answers on a lower port of the leaf.
bool is_first_host(Agent& agent);

}  // namespace ibcheck::mad
