// What a job's owner is told.
#pragma once

#include "ibcheck/act/situation.hpp"

namespace ibcheck::act {

inline constexpr size_t findings_shown = 3;

bool is_stopped(const Actions& actions);

// The faults that the site acts on. Those on nodes that it only observes or does not check are left out, unless the
// owner `asked` for the check.
Findings faults_to_tell(const Faults& faults, bool asked);

// What was found, and what was done about it.
std::vector<std::string> owner_message(const Findings& findings, const Actions& actions);

}  // namespace ibcheck::act
