// Switches as witnesses. These are sent only after RC traffic has failed. They ignore the back-off, and start none.
#pragma once

#include "ibcheck/observe/mad/agent.hpp"

namespace ibcheck::mad {

// Many, because a busy switch drops management packets. Together they take a second.
inline constexpr int silent_pings = 20;
inline constexpr int answered_pings = 3;

// Whether nothing at all comes back over the port's cable, neither to pings at its switch's LID nor to directed
// packets, while the port itself answers.
bool is_cut_off(Agent& agent, const Port& port, unsigned leaf_lid);

// Whether the switch with this GUID is at this LID, and answers every ping.
bool leaf_answers(Agent& agent, unsigned lid, const std::string& guid);

// Whether the port's own switch says that it sends the port's LID somewhere else. That is the subnet manager's doing.
bool is_misrouted(Agent& agent, const Neighbour& leaf, unsigned lid);

}  // namespace ibcheck::mad
