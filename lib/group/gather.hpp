#pragma once

#include "channel.hpp"
#include "ibcheck/group/session.hpp"

namespace ibcheck::group {

struct Member {
    Channel channel;
    NodeInfo info;
};

// Waits for every member's NodeInfo. One that has not connected is given up when the window closes. The leader's own
// node comes over `own_channel` and is member 0. If it never comes, the result is empty.
std::vector<Member> gather(const GroupParams& params, Descriptor listener, Channel own_channel);

}  // namespace ibcheck::group
