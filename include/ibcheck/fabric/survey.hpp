// `ibcheck fabric`: loads the fabric, and applies every rule to it.
#pragma once

#include "ibcheck/fabric/fabric.hpp"
#include "ibcheck/rpc/fanout.hpp"

namespace ibcheck::fabric {

struct SurveyRequest {
    std::string dump;  // empty for the live fabric
    std::string plan;
    bool reads_errors = true;  // which takes some seconds
};

struct Survey {
    Fabric fabric;
    Findings findings;
    // Empty if Slurm's files are not at hand, or are of another cluster.
    std::vector<std::string> slurm_nodes;
};

// It changes nothing, and asks neither Slurm nor the agents about a dump.
Result<Survey> survey(const node::CheckContext& context, rpc::Dialer& dialer, const SurveyRequest& request);

}  // namespace ibcheck::fabric
