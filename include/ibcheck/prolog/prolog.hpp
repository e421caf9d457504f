// The check before a job.
#pragma once

#include "ibcheck/pairtest/group_check.hpp"

namespace ibcheck::prolog {

// Slurm's call on this node: the plugin's prolog, a script's, or a step that has come to the gate.
struct Hook {
    // What a step would send in this hook's place. Only the plugin has a gate.
    std::optional<std::string> at_gate;
    // Told how long the hook may have to wait, before it does.
    std::function<void(Deadline)> expect;
};

struct PrologResult {
    bool stopped = false;
    std::optional<Record> record;  // nothing if the level is off, or the job's tasks will wait in its place
};

// Sees to it that the job's check begins, and holds the job back until the verdict is in.
PrologResult run_prolog(const pairtest::Services& services, const node::CheckContext& context, slurm::Job job,
                        const Hook& hook);

// Another node's call about a job that is waiting for its check.
struct JobCall {
    slurm::Job job;
    Seconds elapsed{0};
};

template <class Visit>
void fields(Visit& visit, JobCall& call) {
    visit("job", call.job);
    visit("elapsed", call.elapsed);
}

// A node that has not been invited asks its driver to begin. The answer comes after the roll call.
struct Start : JobCall {
    static constexpr const char* call = "start";
};
void answer_start(const pairtest::Services& services, const node::CheckContext& context, const Start& start,
                  rpc::Channel& caller);

// In a job of several groups, the first group's driver is their head, and has each group driven.
struct Lead : JobCall {
    static constexpr const char* call = "lead";
};
void answer_lead(const pairtest::Services& services, const node::CheckContext& context, const Lead& lead,
                 rpc::Channel& head);

// This node's part in its group.
void join_check(const pairtest::Services& services, const node::CheckContext& context,
                const pairtest::Invitation& invitation, rpc::Channel& driver);

}  // namespace ibcheck::prolog
