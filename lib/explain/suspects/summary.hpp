#pragma once

#include "blame.hpp"
#include "roce.hpp"

namespace ibcheck::explain {

// Picks the event that explains the log, and puts it and the blame into words.
void summarise(const Blame& blame, const LinkLayers& layers, Explanation& explanation);

}  // namespace ibcheck::explain
