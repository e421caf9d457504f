#pragma once

#include "channel.hpp"
#include "ibcheck/group/session.hpp"

namespace ibcheck {

struct Member {
    Channel channel;
    NodeInfo info;
};

// Waits for every member's profile. One that has not connected is given up when the window closes. The leader's own
// node comes over `own_line`, and has the first seat; if it never comes there are none.
std::vector<Member> gather(const GroupParams& params, Descriptor listener, Channel own_line);

}  // namespace ibcheck
