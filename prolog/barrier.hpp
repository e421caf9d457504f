// Under PrologFlags=Alloc, a batch script starts as soon as the prolog of the job's first node has ended. That node
// therefore waits until the leader of every group has said that it is done.
#pragma once

#include <future>

#include "ibcheck/prolog/meeting.hpp"

namespace ibcheck {

// The agenda of the first node and the groups' leaders and stand-ins, from that of a group.
Agenda barrier_agenda(Agenda agenda, const std::string& first_node,
                      const std::vector<std::vector<std::string>>& groups);

struct BarrierResult {
    bool stopped = false;  // a group has stopped the job
    Findings findings;     // on the groups that did not report
};

// On the first node. It ends when all these groups have reported, one has stopped the job, or the time is up.
BarrierResult await_groups(const Agenda& agenda, std::vector<std::vector<std::string>> groups);

// On the node that led a group.
Status report_to_first_node(const Agenda& agenda, bool stopped);

}  // namespace ibcheck
