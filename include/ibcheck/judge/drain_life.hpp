// How drains and resumes change what a node remembers.
#pragma once

#include "ibcheck/config/settings.hpp"
#include "ibcheck/model/follow_up.hpp"
#include "ibcheck/model/snapshot.hpp"
#include "ibcheck/model/state.hpp"

namespace ibcheck::judge {

// After any resume: neither old errors nor the reseat count.
void start_afresh(State& state);

// Keeps the state's times true when the wall clock has been stepped. It comes before the snapshot's samples are added.
void follow_clock(State& state, const Snapshot& snapshot, WallTime now);

// Slurm is about to be told of a fault on this node.
void note_fault(State& state, WallTime now);

// `action` is a drain or a resume of this node, whatever came of it.
void note_action(State& state, const Action& action, WallTime now);
void note_cap(State& state, const Action& action, const DrainCap& cap);
// Whether this cap was found reached so lately, at the last sample, that Slurm's node table need not be read again.
bool cap_still_reached(const State& state, const DrainCap& cap);

// Whether to look into this failure now, and notes it. A port is followed up at most once in ten minutes, and for a
// single flaky pair only if it had another within a day.
bool claim_follow_up(State& state, const FollowUp& failure, WallTime now);

// Whether only Slurm can tell a health check what to do, even if the node passes.
bool must_ask_slurm(const State& state);

// Why the port that a drain names cannot be called mended, though no rule objects to it. A reboot can lose the known
// ports, and a back-off can hide the far end's rate, while the fault stays.
std::optional<std::string> why_unproven(const Evidence& evidence, const std::vector<Port>& ports,
                                        const config::Settings& settings);

// Why a node that was drained on this evidence, and has just passed its re-test, stays out. Nothing if it
// returns.
std::optional<std::string> why_kept_out(const State& state, const Evidence& evidence, const config::Settings& settings,
                                        WallTime now);

}  // namespace ibcheck::judge
