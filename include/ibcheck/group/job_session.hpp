// Under PrologFlags=Alloc, a batch script starts as soon as the prolog of the job's first node has ended. So every
// other node that leads a group connects to the first node at once, and the first node waits for all their verdicts.
#pragma once

#include <future>

#include "ibcheck/group/session.hpp"

namespace ibcheck {

using Groups = std::vector<std::vector<std::string>>;

// The agenda of the first node and the groups' leaders and stand-ins, from that of a group.
GroupParams barrier_params(GroupParams params, const std::string& first_node, const Groups& groups);

struct BarrierResult {
    bool stopped = false;  // a group has stopped the job
    Findings findings;     // on the groups that did not report
};

// On the first node. It ends when all these groups have reported and no other leader is at work, or when one has
// stopped the job. A group whose leader has not even connected by `last_call` is given up.
BarrierResult await_groups(const GroupParams& params, Groups groups, Deadline last_call);

// On a node that has begun to lead. `stopped` becomes ready when its group is done.
Status report_to_first_node(const GroupParams& params, const std::shared_future<bool>& stopped);

}  // namespace ibcheck
