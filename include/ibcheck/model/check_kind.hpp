// The kinds of check on one node, and what each of them does.
#pragma once

#include "ibcheck/model/record.hpp"

namespace ibcheck {

enum class CheckKind { ReadOnly, Capture, JobStart, LoneJobStart, JobEnd, Health, Retest };

struct CheckRule {
    // Whether the stack and the loopback are tested. One that passed within the last minute may stand for the loopback.
    enum Test { NoTest, UnlessRecent, Tested } test;
    // How long it waits for the state's lock. With NoLock it changes nothing.
    enum Lock { NoLock, Try, Brief, Long } lock;
    // The counter history notes when a job starts and ends.
    enum JobMark { NoJob, Opens, Closes } job;
    bool judges_counters;
    // It asks the fabric afresh, because somebody has just worked on the cable.
    bool forgets_fabric;

    static constexpr CheckRule of(CheckKind kind) {
        constexpr std::array<CheckRule, 7> rules{{
            {Tested, NoLock, NoJob, false, false},     // ReadOnly
            {Tested, NoLock, Closes, true, false},     // Capture
            {Tested, Brief, Opens, false, false},      // JobStart
            {UnlessRecent, Try, Opens, false, false},  // LoneJobStart: a one-node job may not use the network at all
            {NoTest, Long, Closes, true, false},       // JobEnd
            {Tested, Long, NoJob, true, false},        // Health
            {Tested, Long, NoJob, false, true},        // Retest, before a resume
        }};
        return rules.at(static_cast<size_t>(kind));
    }
};

struct CheckRequest {
    CheckKind kind = CheckKind::ReadOnly;
    JobId job = 0;
    // Whether the node is drained, down or under maintenance, where Slurm has said so.
    std::optional<bool> out_of_service;
    bool slurm_silent = false;  // it was asked, and did not answer
    bool forget = false;        // drop the known ports first
    // Since boot, for a job whose prolog could not open it in the counter history.
    std::optional<Seconds> started_at;

    CheckRule rule() const { return CheckRule::of(kind); }
};

}  // namespace ibcheck
