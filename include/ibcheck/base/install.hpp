// This install's release, and where it keeps its parts.
#pragma once

#include <string>

namespace ibcheck {
inline namespace base {

// "0.2.0 (built for Slurm 22.05)"
std::string release_text();

// The command `ibcheck`, a helper or library of its own, and a script for Prolog= and the like.
std::string command_path();
std::string module_path(const std::string& name);
std::string entry_point_path(const std::string& name);

}  // namespace base
}  // namespace ibcheck
