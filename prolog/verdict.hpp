// What a prolog does about findings: with the nodes, with the job, and for its owner.
#pragma once

#include "ibcheck/group/members.hpp"
#include "ibcheck/node/recorder.hpp"
#include "ibcheck/slurm/job.hpp"

namespace ibcheck::prolog {

struct JobCheck {
    const node::CheckContext& context;
    const slurm::Job& job;
    slurm::Scheduler& scheduler;
    const Result<slurm::SlurmConf>& conf;
    size_t job_size = 1;
    // This node's group, or this node if it has none, gives the result when all is well.
    bool speaks = false;
    // Why this node cannot meet the others, though its level says that it should.
    std::optional<std::string> obstacle;
};

// The leader's part: tests the group, has the members store what was found, acts for them all, and gives each its
// share.
std::vector<group::MemberResult> lead_group(const JobCheck& check, group::Members& members);

// For a node that has no leader, or has lost it. It stores the record, acts, and adds what it did.
void act_without_leader(const JobCheck& check, const NodeInfo& node, Record& record, node::Recorder& recorder);

}  // namespace ibcheck::prolog
