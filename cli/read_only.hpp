#pragma once

#include "commands.hpp"
#include "ibcheck/node/check.hpp"

namespace ibcheck::cli {

// Judges this node, or the capture that --root names, and changes nothing.
Result<std::pair<node::CheckContext, node::CheckResult>> check_read_only(const Options& options);

}  // namespace ibcheck::cli
