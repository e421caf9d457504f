// Finds the bad cable between two switches, from one end of a pair that has failed.
#pragma once

#include "ibcheck/base/time.hpp"
#include "ibcheck/model/finding.hpp"
#include "ibcheck/observe/mad/agent.hpp"

namespace ibcheck::mad {

struct BadCable {
    SwitchPort near, far;
    std::string evidence;
    bool is_only_blind = false;  // a counter of it is at its ceiling, and nothing else speaks against it
};

// Walks the route to the peer, and then examines every link of this port's own switch, since adaptive routing may have
// sent the traffic over any of them. A cable to a host is never named.
// Errors come with time, so counters that show some are read again after `pause`. It sends at most 200 packets, and
// eight more for each port of the switch, and gives up after 200 that go unanswered, which take 20 s.
std::vector<BadCable> find_bad_cables(Agent& agent, unsigned own_lid, const Cable& peer, unsigned peer_leaf_lid,
                                      Seconds pause = Seconds(0));

}  // namespace ibcheck::mad
