#pragma once

#include "ibcheck/node/check.hpp"
#include "ibcheck/rpc/peers.hpp"

namespace ibcheck::repair {

// A node is tested for its return under the settings that it was drained under, and so is a degraded one.
node::CheckContext as_when_drained(const node::CheckContext& context, const State& state,
                                   const std::optional<Service>& service);

// Whether nothing of the node's own speaks against it, once its faults have been weighed.
bool passes(const node::CheckResult& checked);

// Tests the node against witnesses for all its open faults, and adds what it finds to the record. Gives what was
// proved, or why the node stays out. Only a person's `resume` may put a load on a witness that runs a job.
Result<std::string> prove_repair(const node::CheckContext& context, const node::CheckResult& checked,
                                 const slurm::NodeStatus& status, rpc::Dialer& dialer, bool by_hand, Record& record);

// If a script of the site's has failed since ibcheck drained the node, this gives the node the Reason that Slurm would
// have given it. The drain is then not ibcheck's to lift, and the answer is true.
bool hand_over_if_script_failed(const node::CheckContext& context, const State& state, const slurm::NodeStatus& status);

}  // namespace ibcheck::repair
