#pragma once

#include "ibcheck/act/decision.hpp"
#include "ibcheck/pairtest/group_check.hpp"
#include "ibcheck/pairtest/rounds.hpp"

namespace ibcheck::pairtest {

// What a driver has found in a job's group, before the job or after it.
struct GroupVerdict {
    // `differences` are the findings on members that are unlike the rest.
    static GroupVerdict of(GroupCheck& members, WallTime now, JobId job, Level level, uint32_t seed,
                           const Findings& differences);

    PairReport report;
    act::Situation situation;
    act::Faults faults;
    std::vector<MemberResult> shares;  // of the findings, for each member

    // Before Slurm is asked. Only the members with something to lose store it, so a healthy group pays nothing.
    void have_stored(GroupCheck& members) const;
    // Each member's share of the findings and of what was done.
    std::vector<MemberResult> results(const act::Plan& plan) const;
};

}  // namespace ibcheck::pairtest
