// Slurm records nothing when a site's Prolog= or Epilog= fails on a node that is drained already. Only slurmd's log
// shows it. Where slurmd logs to syslog, these find nothing.
#pragma once

#include "ibcheck/node/context.hpp"

namespace ibcheck::node {

std::optional<uint64_t> slurmd_log_size(const CheckContext& context);

struct LogReading {
    uint64_t end = 0;
    std::string reason;  // that Slurm would have given the node, or empty
};
// From the start if the log has been rotated since it had that size.
std::optional<LogReading> find_failed_script(const CheckContext& context, uint64_t from);

}  // namespace ibcheck::node
