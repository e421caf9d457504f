#pragma once

#include "ibcheck/node/check.hpp"

namespace ibcheck {

struct Probes {
    Findings findings;
    Endpoints endpoints;
    bool all_passed = true;

    // One failure convicts nobody: the caller looks at the ports again and repeats the probes.
    bool failed_on(const std::string& port) const;
    bool any_failed() const;
};

// Asks libibverbs for its devices, which go into the snapshot, and runs a loopback on all active ports at once.
Probes probe(Snapshot& snapshot, Deadline deadline);

}  // namespace ibcheck
