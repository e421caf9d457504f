// Finds the bad cable between two switches, from one end of a pair that has failed.
#pragma once

#include "ibcheck/model/finding.hpp"
#include "ibcheck/observe/mad/agent.hpp"

namespace ibcheck::mad {

// For each end, so 500 for a failure.
inline constexpr int max_trace_packets = 250;

struct BadCable {
    SwitchPort near, far;
    std::string evidence;
};

// Walks the route to the peer, and then examines every link of this port's own switch, since adaptive routing may have
// sent the traffic over any of them. A cable to a host is never named.
std::vector<BadCable> find_bad_cables(Agent& agent, unsigned own_lid, const Cable& peer, unsigned peer_leaf_lid);

}  // namespace ibcheck::mad
