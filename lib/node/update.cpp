#include "update.hpp"

#include "ibcheck/judge/drain_life.hpp"
#include "ibcheck/judge/open_faults.hpp"
#include "ibcheck/judge/ports.hpp"

namespace ibcheck::node {
namespace {

// Whether the quiet time starts again. What is accepted does not keep a node out that is drained for something else.
bool is_troubled(const OpenFaults& table, const judge::Judgement& judgement) {
    if (!judge::accepted_await_proof(table))
        return any_in(judgement.fallen, [&](const auto& port) { return !judge::has_accepted_fault(table, port); });
    const auto is_accepted = [&](const Finding& one) { return one.drains() && judge::is_accepted(table, one); };
    return !judgement.fallen.empty() || any_in(judgement.findings, is_accepted) ||
           any_in(judgement.counter_findings, is_accepted);
}

void note_cabling(State& state, const Snapshot& snapshot, const judge::Judgement& judgement) {
    const bool may_be_drained = state.out_of_service || state.unanswered || state.comment_unread;
    if (may_be_drained) return;
    // The fault may come from somebody who is moving the cables, and the node does not serve with them like this.
    const auto is_new_fault = [&](const Finding& one) {
        return one.drains() && !judge::is_accepted(state.faults, one);
    };
    const bool has_fault = any_in(judgement.findings, is_new_fault) || any_in(judgement.counter_findings, is_new_fault);
    for (const Port& port : snapshot.ports) {
        if (!port.checked || port.is_roce() || !port.neighbour) continue;
        if (!has_fault || state.cabling.count(port.key()) == 0) state.cabling[port.key()] = port.neighbour->guid;
    }
    for (auto entry = state.cabling.begin(); entry != state.cabling.end();) {
        const bool stays = has_fault || state.known_ports.count(entry->first) > 0;
        entry = stays ? std::next(entry) : state.cabling.erase(entry);
    }
}

}  // namespace

State with_service_noted(State state, const CheckRequest& request, WallTime now) {
    if (request.forget) state.known_ports.clear();
    const std::optional<Service>& service = request.service;
    // Slurm starts a job only on a node that is in service.
    const bool in_service = service ? !service->out : request.rule().job == CheckRule::Opens;
    const bool resumed = state.out_of_service && in_service;
    if (resumed || request.rule().forgets_fabric) state.fabric.clear();
    if (resumed) judge::note_lift(state);
    // A diskless node has forgotten any drain.
    if (state.hostname.empty() && (service || request.slurm_silent)) state.comment_unread = true;
    if (service) judge::note_service(state, *service, now);
    // root can also run a prolog on a drained node, so the next health check makes sure.
    if (service || resumed || request.slurm_silent) state.unanswered = !service;
    return state;
}

State with_judgement(State state, const Snapshot& snapshot, const judge::Judgement& judgement,
                     const CheckRequest& request, const Circumstances& check) {
    const bool rebooted = state.history.boot_id != snapshot.boot_id;
    if (rebooted) state.cap_reached.reset();
    judge::follow_clock(state, snapshot, check.now);
    const bool may_have_forgotten =
        state.hostname.empty() && snapshot.uptime.value_or(Seconds(0)) < judge::forgetful_time;
    if (may_have_forgotten && !request.service) state.comment_unread = true;

    if (state.history.jobs.empty()) judge::note_reseats(state.faults, judgement.fallen);
    judge::close_mended(state.faults, {judgement.findings, snapshot.ports, check.tested, check.now}, check.settings);
    // A fault in the counters shows only once, so it is stored together with the samples that showed it.
    for (const Finding& finding : judgement.counter_findings) {
        const Evidence evidence{.time = check.now, .job = request.job, .finding = finding};
        const bool is_excused = finding.code == code::link_flap.name && judge::is_accepted(state.faults, finding);
        if (finding.drains() && !is_excused) judge::note_seen(state.faults, evidence, true, check.settings);
    }
    // A node that was found drained, and remembers no trouble, has its quiet time still to serve.
    if (is_troubled(state.faults, judgement) || (state.out_of_service && state.last_trouble == WallTime()))
        state.last_trouble = check.now;
    if (check.tested || rebooted || !judgement.passed)
        state.passed_at = check.tested && judgement.passed ? snapshot.uptime : std::nullopt;

    state.hostname = snapshot.hostname.empty() ? "unnamed" : snapshot.hostname;
    state.history = judgement.history;
    judge::remember(state.known_ports, snapshot);
    note_cabling(state, snapshot, judgement);
    return state;
}

}  // namespace ibcheck::node
