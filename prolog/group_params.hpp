#pragma once

#include "ibcheck/group/session.hpp"
#include "ibcheck/node/check.hpp"
#include "ibcheck/slurm/scheduler.hpp"

namespace ibcheck::prolog {

// For a group that has one Timeout for its work, without its list of nodes. Fails if munged does not answer.
// `conf` and `scheduler` must outlive the result.
Result<group::GroupParams> group_params(const node::CheckContext& context, const std::string& name, uint32_t number,
                                        const slurm::SlurmConf& conf, slurm::Scheduler& scheduler);

}  // namespace ibcheck::prolog
