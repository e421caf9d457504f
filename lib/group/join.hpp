#pragma once

#include "channel.hpp"
#include "ibcheck/group/session.hpp"

namespace ibcheck::group {

struct Joining {
    Channel channel;  // open if both sides have proven themselves
    std::string leader;
    std::string trouble;
    // The leader is there, and cannot be worked with, so standing in for it would only split the group.
    bool hopeless = false;
};

// Tries the leader, and after the window its stand-in too. The stand-in itself gives up at that point.
Joining join_group(const GroupParams& params);

// Tries this one node until the limit.
Joining call_node(const GroupParams& params, const std::string& node, Deadline limit);

}  // namespace ibcheck::group
