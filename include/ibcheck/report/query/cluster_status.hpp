#pragma once

#include "ibcheck/report/status/status.hpp"
#include "ibcheck/rpc/fanout.hpp"

namespace ibcheck::report {

// Asks the agents of these nodes, or of all, how they are.
Result<ClusterStatus> ask_status(const node::CheckContext& context, rpc::Cluster& cluster, const std::string& list);

}  // namespace ibcheck::report
