#pragma once

#include "ibcheck/model/sweep.hpp"
#include "ibcheck/rpc/fanout.hpp"

namespace ibcheck::pairtest {

// A driver holds a descriptor for each.
inline constexpr size_t max_sweep_nodes = 400;

// Drives a sweep of these nodes from this host, which need not be one of them, one group after another.
Result<Sweep> sweep_nodes(const node::CheckContext& context, rpc::Cluster& cluster, const std::string& list,
                          size_t group_size);

}  // namespace ibcheck::pairtest
