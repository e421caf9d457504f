#include "ibcheck/judge/drain_life.hpp"

#include <algorithm>
#include <utility>

#include "ibcheck/judge/counter_history.hpp"
#include "ibcheck/judge/open_faults.hpp"

namespace ibcheck::judge {
namespace {

constexpr std::chrono::hours week(7 * 24);
constexpr ptrdiff_t repeat_offence = 3;
constexpr size_t max_drains_kept = 16;
// Both clocks are read to the second, and not at the same instant.
constexpr std::chrono::seconds clock_noise(2);
constexpr Seconds cap_memory = std::chrono::minutes(10);

}  // namespace

void start_afresh(State& state) {
    for (auto log = state.history.ports.begin(); log != state.history.ports.end();) {
        // A history that began anew would pass for a reseat of the cable.
        const auto known = state.known_ports.find(log->first);
        const bool stays = known != state.known_ports.end() && has_accepted_fault(state.faults, known->second.name);
        log = stays ? std::next(log) : state.history.ports.erase(log);
    }
    state.history.next_message.reset();
    for (auto& entry : state.known_ports) entry.second.cable.window_start.reset();
    state.passed_at.reset();
    state.cap_reached.reset();
    state.reason.clear();
    state.crossed.clear();
    state.log_read.reset();
    state.out_of_service = state.unanswered = false;
}

void note_lift(State& state) {
    state.comment_unread = state.comment_unread || state.faults.empty();
    start_afresh(state);
    note_lifted(state.faults);
}

void note_service(State& state, const Service& service, WallTime now) {
    state.out_of_service = service.out;
    if (service.evidence) recover_accepted(state.faults, *service.evidence, now);
    if (service.out && service.reason.empty()) return;
    state.reason = service.reason;
    const bool was_unread = std::exchange(state.comment_unread, false);
    if (!service.evidence) return;
    const Evidence& noted = *service.evidence;
    if (service.out) return recover_faults(state.faults, noted, OpenFault::Stage::Told, now);
    if (was_unread && now - noted.time <= week) recover_faults(state.faults, noted, OpenFault::Stage::Doubted, now);
    // A check that died before it could note its drain has left the fault due.
    erase_where(state.faults, [&](const OpenFault& fault) {
        return fault.once && !fault.is_accepted() && fault.evidence.is_same(noted);
    });
}

void follow_clock(State& state, const Snapshot& snapshot, WallTime now) {
    if (!snapshot.uptime) return;
    const WallTime booted = now - std::chrono::round<std::chrono::seconds>(*snapshot.uptime);
    const bool rebooted = state.history.boot_id != snapshot.boot_id;
    const bool comparable = !rebooted && state.booted != WallTime();
    if (comparable && std::chrono::abs(booted - state.booted) <= clock_noise) {
        state.last_trouble = std::min(state.last_trouble, now);
        return;
    }
    const std::chrono::seconds step = comparable ? booted - state.booted : std::chrono::seconds(0);
    state.booted = booted;
    for (WallTime& time : state.drains) time = std::min(time + step, now);
    for (OpenFault& fault : state.faults) {
        for (WallTime* time : {&fault.since, &fault.seen}) *time = std::min(*time + step, now);
    }
    if (state.last_trouble != WallTime()) state.last_trouble = std::min(state.last_trouble + step, now);
    // No clock spans a reboot for certain, so the quiet time starts again.
    if (rebooted && state.out_of_service) state.last_trouble = std::max(state.last_trouble, booted);
}

void note_cap(State& state, const Action& action, const DrainCap& cap) {
    if (action.outcome == Outcome::Done) state.cap_reached.reset();
    // A remembered "cap reached" may itself have caused this outcome, so it is not renewed until it has expired.
    if (action.outcome == Outcome::Capped && !cap_still_reached(state, cap))
        state.cap_reached = CapSighting{state.history.sampled_at, cap};
}

bool cap_still_reached(const State& state, const DrainCap& cap) {
    if (!state.cap_reached || !(state.cap_reached->cap == cap)) return false;
    const Seconds age = state.history.sampled_at - state.cap_reached->at;
    return age >= Seconds(0) && age < cap_memory;
}

bool claim_follow_up(State& state, const FollowUp& failure, WallTime now) {
    const auto within = [&](const std::map<std::string, WallTime>& times, std::chrono::seconds span) {
        const auto last = times.find(failure.port);
        return last != times.end() && std::chrono::abs(now - last->second) < span;
    };
    const bool repeated = !failure.flaky_once || within(state.flaky, std::chrono::hours(24));
    if (failure.flaky_once) state.flaky[failure.port] = now;
    if (!repeated || within(state.followed_up, std::chrono::minutes(10))) return false;
    state.followed_up[failure.port] = now;
    return true;
}

bool must_ask_slurm(const State& state) {
    // After a flap during a job, somebody may have drained the node to change the cable. That flap must then not count.
    if (has_job_flap(state.history) || is_degraded(state.faults)) return true;
    // It is also the Comment that tells a node which has lost its table that such a fault is accepted. A drain that
    // met the cap has read it already, and a mass fault must not have every node ask at every check.
    const auto waits = [&](const OpenFault& fault) {
        const bool may_be_accepted = fault.standing == Standing::Own && !state.cap_reached;
        return fault.stage == OpenFault::Stage::Due && (fault.once || may_be_accepted);
    };
    return state.out_of_service || state.unanswered || state.comment_unread || any_in(state.faults, waits);
}

void note_action(State& state, const Action& action, WallTime now) {
    if (action.kind == ActionKind::Resume) {
        if (action.outcome != Outcome::Done) return;
        erase_where(state.faults, [](const OpenFault& fault) { return !fault.is_accepted(); });
        return start_afresh(state);
    }
    state.passed_at.reset();
    state.unanswered = action.outcome == Outcome::Failed;
    // A drain that failed or was capped is tried again at the next check.
    if (action.in_effect()) note_drained(state.faults);
    if (action.outcome == Outcome::Foreign || action.outcome == Outcome::Observed) note_left_alone(state.faults);
    if (!action.in_effect() && action.outcome != Outcome::Foreign) return;
    state.out_of_service = true;
    if (action.outcome != Outcome::Done) return;
    state.last_trouble = now;
    state.drains.push_back(now);
    while (now - state.drains.front() > week || state.drains.size() > max_drains_kept)
        state.drains.erase(state.drains.begin());
}

Findings faults_to_prove(const State& state) {
    Findings causes;
    const bool with_accepted = accepted_await_proof(state.faults);
    for (const OpenFault& fault : state.faults) {
        if (fault.is_accepted() ? with_accepted : !fault.is_tolerated()) causes.push_back(fault.finding());
    }
    std::stable_sort(causes.begin(), causes.end(),
                     [](const Finding& a, const Finding& b) { return a.life().is_stricter_than(b.life()); });
    return causes;
}

std::optional<std::string> why_kept_out(const State& state, const config::Settings& settings, WallTime now) {
    if (!settings.auto_resume) return "AutoResume=no";
    for (const Finding& cause : faults_to_prove(state)) {
        if (cause.life().needs_person)
            return (cause.code.empty() ? "its drain" : "a drain for " + cause.code) + " waits for a person";
    }
    // Counted back from the last drain, so that waiting does not end it. All these times are by this node's clock,
    // which need not agree with the controller's.
    const auto drains = std::count_if(state.drains.begin(), state.drains.end(),
                                      [&](WallTime time) { return state.drains.back() - time <= week; });
    if (drains >= repeat_offence)
        return "it was drained " + count_of(static_cast<uint64_t>(drains), "time") + " in a week";
    if (now - state.last_trouble < settings.quiet_time)
        return "it has not been quiet for " + brief(settings.quiet_time);
    return std::nullopt;
}

}  // namespace ibcheck::judge
