// The last step of a check: what the node remembers. Both functions are pure.
#pragma once

#include "ibcheck/judge/node.hpp"

namespace ibcheck::node {

// Before the counters are read: after a resume, neither old errors nor what the fabric last said count.
State with_service_noted(State state, const CheckRequest& request);

// `tested` says that the check ran the loopback itself.
State with_judgement(State state, const Snapshot& snapshot, const judge::Judgement& judgement,
                     const CheckRequest& request, bool tested, WallTime now);

}  // namespace ibcheck::node
