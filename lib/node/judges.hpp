#pragma once

#include "ibcheck/judge/counter_history.hpp"
#include "ibcheck/judge/drain_life.hpp"
#include "ibcheck/judge/ports.hpp"
#include "ibcheck/judge/stack.hpp"
#include "ibcheck/node/check.hpp"

namespace ibcheck {

// Applies the site's severities, names the node, and puts the worst first.
void finish_findings(Findings& findings, const std::string& node, const Settings& settings);

}  // namespace ibcheck
