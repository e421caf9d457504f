#pragma once

#include "ibcheck/model/record.hpp"

namespace ibcheck {
inline namespace model {

// A failed pair that convicted nobody, as one of its ends is asked to look into it after the prolog.
struct FollowUp {
    JobId job = 0;
    std::string port, peer, peer_port;
    Cable peer_cable;
    unsigned peer_leaf_lid = 0;
    // This end passed with nobody, so witnesses from outside the job may convict it.
    bool isolated = false;
    // The pair was flaky, and no other was. It is looked into only if the port has been flaky before.
    bool flaky_once = false;
};

template <class Visit>
void fields(Visit& visit, FollowUp& failure) {
    visit("job", failure.job);
    visit("port", failure.port);
    visit("peer", failure.peer);
    visit("peer_port", failure.peer_port);
    visit("peer_cable", failure.peer_cable);
    visit("peer_leaf_lid", failure.peer_leaf_lid);
    visit("isolated", failure.isolated);
    visit("flaky_once", failure.flaky_once);
}

}  // namespace model
}  // namespace ibcheck
