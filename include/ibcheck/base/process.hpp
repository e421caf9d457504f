#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "ibcheck/base/result.hpp"

namespace ibcheck {
inline namespace base {

// This process's variables, as NAME=value.
std::vector<std::string> own_environment();

// Starts a program in a session of its own, with /dev/null for its input and output, so that nobody who waits for this
// process waits for it too. The first word is a path.
Result<pid_t> start_detached(std::vector<std::string> command, std::vector<std::string> environment);

}  // namespace base
}  // namespace ibcheck
