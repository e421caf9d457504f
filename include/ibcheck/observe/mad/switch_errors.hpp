// The errors that a bad cable raises at a switch's port.
#pragma once

#include "ibcheck/model/uplinks.hpp"
#include "ibcheck/observe/mad/agent.hpp"

namespace ibcheck::mad {

using model::ErrorCount;

// Over some seconds, a sound link may count one or two.
inline constexpr uint64_t least_error_rise = 3;

// Whether the switch at this LID has 64-bit error counters. Both of these send one packet.
std::optional<bool> has_wide_errors(Agent& agent, unsigned lid);
std::optional<ErrorCount> read_errors(Agent& agent, unsigned lid, int port, bool wide);

}  // namespace ibcheck::mad
