// The last step of a check: what the node remembers. Both functions are pure.
#pragma once

#include "ibcheck/judge/node.hpp"

namespace ibcheck::node {

// Before the counters are read: after a resume, neither old errors nor what the fabric last said count.
State with_service_noted(State state, const CheckRequest& request, WallTime now);

struct Circumstances {
    const config::Settings& settings;
    WallTime now;
    bool tested = false;  // the check ran the loopback itself
};
State with_judgement(State state, const Snapshot& snapshot, const judge::Judgement& judgement,
                     const CheckRequest& request, const Circumstances& check);

}  // namespace ibcheck::node
