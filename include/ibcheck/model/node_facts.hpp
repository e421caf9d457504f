// What acting needs to know of a node, beside its findings. A member sends it to its driver, so that each node is
// treated by its own settings.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "ibcheck/model/record.hpp"

namespace ibcheck {
inline namespace model {

struct NodeFacts {
    // A node whose settings did not arrive is only observed.
    Mode mode = Mode::Observe;
    // The site's level for the node is off, and it is checked only because a user asked.
    bool exempt = false;
    DrainCap max_drained;
    unsigned max_requeues = 0;
    std::map<std::string, Severity> severities;

    // It booted so lately that its drivers and links may still be coming up.
    bool booting = false;
    // The ports that were ACTIVE at every read during this check.
    std::vector<std::string> active;
    // A fault that Slurm has not been told of yet, and that a check of the node alone would not find again.
    std::optional<Evidence> pending;
    // The faults, by Finding::key(), that most of its last group had too.
    std::vector<std::string> shared;
    // MaxDrained was found reached a short while ago.
    bool cap_reached = false;
};

template <class Visit>
void fields(Visit& visit, NodeFacts& facts) {
    visit("mode", facts.mode);
    visit.sparse("exempt", facts.exempt);
    visit("max_drained", facts.max_drained);
    visit("max_requeues", facts.max_requeues);
    visit.sparse("severities", facts.severities);
    visit.sparse("booting", facts.booting);
    visit.sparse("active", facts.active);
    visit.sparse("pending", facts.pending);
    visit.sparse("shared", facts.shared);
    visit.sparse("cap_reached", facts.cap_reached);
}

// What a node must remember of a group's verdict, because it could not find it out alone.
struct Carryover {
    std::optional<Evidence> conviction;
    // The port of its pending conviction has passed with another node.
    bool cleared = false;
    std::vector<std::string> shared;
};

template <class Visit>
void fields(Visit& visit, Carryover& carryover) {
    visit.sparse("conviction", carryover.conviction);
    visit.sparse("acquitted", carryover.cleared);
    visit.sparse("shared", carryover.shared);
}

// Applies the verdict to a node's NodeFacts or to its State.
template <class Holder>
void adopt(const Carryover& carryover, Holder& holder) {
    // A pending fault in the counters gives way to nothing, since it would never be found again.
    if (!holder.pending || holder.pending->finding.convicts()) {
        if (carryover.cleared) holder.pending.reset();
        if (carryover.conviction) holder.pending = carryover.conviction;
    }
    holder.shared = carryover.shared;
}

}  // namespace model
}  // namespace ibcheck
