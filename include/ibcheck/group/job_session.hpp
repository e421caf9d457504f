// One node's part in the groups of a job.
//
// Under PrologFlags=Alloc, a batch script starts as soon as the prolog of the job's first node has ended. So every
// other node that leads a group connects to the first node at once, and the first node waits for all their verdicts.
#pragma once

#include <atomic>
#include <future>

#include "ibcheck/group/roster.hpp"
#include "ibcheck/group/session.hpp"

namespace ibcheck::group {

struct JobOutcome {
    bool stopped = false;  // a group has stopped the job
    Findings findings;     // on the groups that did not report
};

class JobSession {
  public:
    // Without `params`, the node meets nobody.
    JobSession(const Roster& roster, const std::optional<GroupParams>& params, const LeaderRole& role);

    // Null for a node that is checked alone.
    GroupSession* own_group() { return own_group_ ? &*own_group_ : nullptr; }
    // When this node is done with its own group. A leader reports, and the job's first node waits for the others.
    JobOutcome finish(bool stopped);

  private:
    GroupParams first_node_;  // for connecting to that node
    std::vector<std::string> group_;
    std::future<Status> reporting_;
    std::promise<bool> stopped_;
    std::atomic<bool> met_stand_in_{false};
    std::optional<GroupSession> own_group_;
    std::future<JobOutcome> other_groups_;
};

}  // namespace ibcheck::group
