#pragma once

#include "blame.hpp"

namespace ibcheck::explain {

// Picks the event that explains the log, and puts it and the blame into words.
void summarise(const Blame& blame, Explanation& explanation);

}  // namespace ibcheck::explain
