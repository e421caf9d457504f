#include "ibcheck/judge/drain_life.hpp"

#include <algorithm>

#include "ibcheck/judge/counter_history.hpp"
#include "ibcheck/judge/repair.hpp"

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
    state.history.ports.clear();
    state.history.next_message.reset();
    for (auto& entry : state.known_ports) entry.second.cable.window_start.reset();
    state.pending.reset();
    state.passed_at.reset();
    state.cap_reached.reset();
    state.out_of_service = state.unanswered = state.lifted = false;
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
    if (state.pending) state.pending->time += step;
    if (state.last_trouble != WallTime()) state.last_trouble = std::min(state.last_trouble + step, now);
    // No clock spans a reboot for certain, so the quiet time starts again.
    if (rebooted && state.out_of_service) state.last_trouble = std::max(state.last_trouble, booted);
}

void note_fault(State& state, WallTime now) {
    state.unanswered = true;
    state.last_trouble = now;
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
    return state.out_of_service || state.unanswered || state.lifted || has_job_flap(state.history);
}

void note_action(State& state, const Action& action, WallTime now) {
    if (action.kind == ActionKind::Resume) {
        if (action.in_effect()) start_afresh(state);
        return;
    }
    state.passed_at.reset();
    state.unanswered = action.outcome == Outcome::Failed;
    // A drain that failed or was capped is tried again at the next check.
    if (action.outcome == Outcome::Capped || action.outcome == Outcome::Failed) return;
    state.pending.reset();
    if (!action.in_effect() && action.outcome != Outcome::Foreign) return;
    state.out_of_service = true;
    if (action.outcome != Outcome::Done) return;
    state.last_trouble = now;
    state.drains.push_back(now);
    while (now - state.drains.front() > week || state.drains.size() > max_drains_kept)
        state.drains.erase(state.drains.begin());
}

std::optional<std::string> why_unproven(const Evidence& evidence, const std::vector<Port>& ports,
                                        const config::Settings& settings) {
    const Finding& cause = evidence.finding;
    // A port that Ports= names is judged against the configuration, so lost state cannot hide its fault.
    const bool by_site =
        cause.code == code::port_slow.name ? settings.rate_of(cause.port).has_value() : settings.only_named_ports;
    if (cause.port.empty() || !starts_with(cause.code, "port.") || by_site) return std::nullopt;
    for (const Port& port : ports) {
        if (port.name() != cause.port || !port.active()) continue;
        const auto payload = [&](const std::optional<Rate>& rate) {
            return rate.value_or(Rate()).payload_gbps(port.link_layer);
        };
        const bool unchanged = cause.code == code::port_slow.name && payload(port.rate) <= payload(evidence.rate);
        return unchanged ? std::optional(cause.port + " is no faster than it was") : std::nullopt;
    }
    return cause.port + " is not ACTIVE";
}

std::optional<std::string> why_kept_out(const State& state, const Evidence& evidence, const config::Settings& settings,
                                        WallTime now) {
    const std::string& kind = evidence.finding.code;
    if (!settings.auto_resume) return "AutoResume=no";
    // No short test can show that a link has stopped flapping, or that an adapter will not fail again.
    if (!starts_with(kind, "port.") && !starts_with(kind, "stack.") && !needs_traffic(evidence.finding))
        return "a drain for " + kind + " waits for a person";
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
