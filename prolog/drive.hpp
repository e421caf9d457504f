// Who drives a job's check, and how.
#pragma once

#include "ibcheck/act/situation.hpp"
#include "ibcheck/pairtest/roster.hpp"
#include "ibcheck/prolog/prolog.hpp"

namespace ibcheck::prolog {

using Step = node::Attempt::Step;

// On a thread of its own, and once for each attempt: drives the check, or has it driven, or checks this node alone.
void begin_check(const pairtest::Services& services, const node::CheckContext& context,
                 const node::SharedAttempt& attempt);

// For another node's call about a job. Fails if the job has ended here meanwhile.
Result<node::SharedAttempt> enter_called(const pairtest::Services& services, const node::CheckContext& context,
                                         const JobCall& call);

struct JobCheck {
    const pairtest::Services& services;
    const node::CheckContext context;
    node::Attempt& attempt;
    const slurm::Job job;  // with all its nodes
    const pairtest::Roster roster = pairtest::Roster::of(job, context.site->config, context.settings);
};

// What the groups of one job tell each other through their head: once after the roll call, and once with the verdict.
struct GroupReport {
    std::string unheld;  // a host list
    bool stopped = false;
    std::vector<std::string> lines;  // for the job's owner
};

template <class Visit>
void fields(Visit& visit, GroupReport& report) {
    visit.sparse("unheld", report.unheld);
    visit.sparse("stopped", report.stopped);
    visit.sparse("lines", report.lines);
}

// Tests `nodes`, acts for them all, and gives each its share. `absent` are those that are known to be missing. With no
// `head`, the job's other nodes are not held.
void lead_group(const JobCheck& check, const std::vector<std::string>& nodes,
                const std::map<std::string, std::string>& absent, rpc::Channel* head);

// Has each group driven, and passes on what they report.
void head_groups(const JobCheck& check);

// `holding` are the nodes on which the job surely waits. An exclusion is made on one component of a heterogeneous job,
// so the case is of the one that has `node`.
act::JobCase case_of(const node::CheckContext& context, const slurm::Job& job, const std::string& node,
                     const std::vector<std::string>& holding);

// Signals wait behind the gate. So after a long hold, the tasks of a job that has been cancelled must not begin.
bool ended_at_gate(const node::CheckContext& context, const slurm::Job& job, slurm::Scheduler& scheduler);

}  // namespace ibcheck::prolog
