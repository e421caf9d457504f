// What is odd in a fabric. All of these are pure functions, and give only warnings and notes.
#pragma once

#include "ibcheck/base/result.hpp"
#include "ibcheck/fabric/fabric.hpp"

namespace ibcheck::fabric {

// Switches with fewer links upward than those that are like them.
Findings judge_uplinks(const Fabric& fabric);

// What two readings of its error counters showed of a cable between switches.
struct LinkErrors {
    uint64_t rise = 0;
    bool saturated = false;
};
using Errors = std::map<const Link*, LinkErrors>;

// Cables between switches that are slower than their like, or whose errors rise. Each is named once.
Findings judge_links(const Fabric& fabric, const Errors& errors);

// Hosts' ports on a leaf of another rail.
Findings judge_rails(const Fabric& fabric);

// Cables that are missing, extra or moved. It fails for a plan that cannot be about this fabric.
Result<Findings> compare(const Fabric& fabric, const Fabric& plan);

// Ports that are not where `Switch=` has them, and nodes that are not where Slurm has them. `topology` gives the
// switch of each node in topology.conf.
Findings judge_declared(const Fabric& fabric, const std::map<std::string, std::string>& topology);

}  // namespace ibcheck::fabric
