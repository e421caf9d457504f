#pragma once

#include "commands.hpp"
#include "ibcheck/node/check.hpp"

namespace ibcheck {

// Judges this node, or the capture that --root names, and changes nothing.
Result<std::pair<CheckContext, CheckResult>> check_read_only(const Options& options);

}  // namespace ibcheck
