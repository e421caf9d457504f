#pragma once

#include "channel.hpp"
#include "ibcheck/group/session.hpp"

namespace ibcheck {

struct Seat {
    Channel channel;
    Profile profile;
};

// Waits for every member's profile. One that has not connected is given up when the window closes. The leader's own
// node comes over `own_line`, and has the first seat; if it never comes there are none.
std::vector<Seat> gather(const Agenda& agenda, Descriptor listener, Channel own_line);

}  // namespace ibcheck
