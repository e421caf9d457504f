#include "ibcheck/node/check.hpp"

#include <algorithm>

#include "observer.hpp"
#include "ibcheck/base/bounded.hpp"
#include "ibcheck/base/log.hpp"
#include "ibcheck/observe/sysfs/observe.hpp"
#include "ibcheck/slurm/job.hpp"
#include "judges.hpp"
#include "loopback.hpp"

namespace ibcheck {
namespace {

using namespace std::chrono_literals;

constexpr Seconds boot_time = 5min;
constexpr Seconds pass_lifetime = 60s;
constexpr std::chrono::hours pending_lifetime = 24h;

Finding blind(const Error& why) {
    Finding finding = code::check_error("the error counters are not followed: " + why.message);
    finding.action = "make StateDir a local folder that only root can write; ibcheck doctor tests it";
    return finding;
}

// One inspection, step by step.
class Inspector {
  public:
    Inspector(const CheckContext& context, const Request& request)
        : context_(context), request_(request), recovery_(context.deadline.within(context.budget().port_recovery)) {}

    CheckResult run() && {
        state_ = recall_state(context_);
        if (request_.forget) state_.known_ports.clear();
        const bool reuse = settle() && is(CheckKind::LoneJobStart) && passed_lately();
        if (has_ports_ && !is(CheckKind::JobEnd)) test(!reuse);

        // Counters are read under the lock, so that samples enter the log in the order in which they were taken.
        const Store store = context_.store();
        const Descriptor lock = is(CheckKind::ReadOnly) ? Descriptor() : take_turn(store);
        const bool sampled = has_ports_ && sample(!reuse && (lock || is(CheckKind::ReadOnly)));
        if (has_ports_) append(findings_, judge_ports(snapshot_, context_.settings, state_.known_ports));
        if (sampled && !starts_job()) append(findings_, judge_blindness(snapshot_.ports));
        finish_findings(findings_, context_.node, context_.settings);
        if (starved_) findings_ = {code::check_error("the node is out of memory or file descriptors")};
        if (lock && sampled && !starved_) {
            commit(store, !reuse && !is(CheckKind::JobEnd));
        } else {
            // These wait for a check that can note what became of them.
            state_.pending.reset();
            state_.cap_reached.reset();
            // Whoever holds the lock is taking a sample just now, which can stand for this job's start.
            if (starts_job() && snapshot_.uptime) RunDir(request_.job).leave_start(*snapshot_.uptime - 2s);
        }
        finish_findings(findings_, context_.node, context_.settings);
        CheckResult checked;
        checked.stack = describe_stack(snapshot_);
        checked.snapshot = std::move(snapshot_);
        checked.findings = std::move(findings_);
        checked.endpoints = std::move(probes_.endpoints);
        checked.changes = std::move(changes_);
        checked.state = std::move(state_);
        checked.active = active_.value_or(std::vector<std::string>());
        return checked;
    }

  private:
    bool is(CheckKind kind) const { return request_.kind == kind; }
    bool starts_job() const { return is(CheckKind::JobStart) || is(CheckKind::LoneJobStart); }

    // Adds to the snapshot from sysfs. False, with a finding, if a read does not return.
    bool observe(const char* what, void (*add)(const Tree&, Snapshot&)) {
        auto seen = call_bounded(context_.deadline.within(context_.budget().sysfs), [add, before = snapshot_] {
            const Tree tree;
            Snapshot snapshot = before;
            add(tree, snapshot);
            return std::pair(snapshot, tree.starved());
        });
        if (!seen) {
            findings_.push_back(code::check_timeout(std::string("reading ") + what + " in sysfs did not return"));
            return false;
        }
        snapshot_ = std::move(seen->first);
        starved_ = starved_ || seen->second;
        return true;
    }

    void note_active_ports() {
        std::vector<std::string> still;
        for (const Port& port : snapshot_.ports) {
            if (port.active() && (!active_ || contains(*active_, port.name()))) still.push_back(port.name());
        }
        active_ = still;
    }

    // Reads the ports, and gives any that should be ACTIVE and is not a little time. A spare port costs none. False if
    // they cannot be read.
    bool settle() {
        for (;; sleep_until(recovery_.within(200ms))) {
            has_ports_ = observe("the ports", [](const Tree& tree, Snapshot& all) { all = observe_ports(tree); });
            if (!has_ports_) return false;
            select_ports(snapshot_.ports, context_.settings);
            note_active_ports();
            Findings faults = judge_ports(snapshot_, context_.settings, state_.known_ports);
            context_.settings.grade(faults);
            const bool waiting = std::any_of(faults.begin(), faults.end(), [](const Finding& finding) {
                return finding.drains() &&
                       (finding.code == code::port_down.name || finding.code == code::port_init.name ||
                        finding.code == code::port_missing.name);
            });
            if (!waiting || recovery_.passed()) return true;
        }
    }

    bool passed_lately() const {
        return state_.passed_at && snapshot_.uptime && state_.history.boot_id == snapshot_.boot_id &&
               *snapshot_.uptime >= *state_.passed_at && *snapshot_.uptime - *state_.passed_at < pass_lifetime;
    }

    void test(bool with_verbs) {
        bool has_stack = false;
        const auto attempt = [&] {
            has_stack = observe("the RDMA modules and devices", observe_stack);
            return with_verbs && has_stack ? probe(snapshot_, context_.deadline.within(context_.budget().loopback))
                                           : Probes();
        };
        probes_ = attempt();
        if (probes_.any_failed()) {
            const Probes first = std::move(probes_);
            probes_ = settle() ? attempt() : Probes();
            for (Finding& finding : probes_.findings) {
                if (finding.code != code::loopback_failed.name || first.failed_on(finding.port)) continue;
                const std::string port = finding.port;
                finding = code::check_error("the loopback failed once: " + finding.observed);
                finding.port = port;
            }
        }
        append(findings_, probes_.findings);
        if (!has_stack || !has_ports_) return;
        append(findings_, judge_drivers(snapshot_, context_.settings));
        append(findings_, judge_release(snapshot_));
    }

    // Empty if the state cannot be changed now.
    Descriptor take_turn(const Store& store) {
        const Budget budget = context_.budget();
        const Seconds wait = is(CheckKind::LoneJobStart) ? 0s
                             : starts_job()              ? budget.lock_at_start
                                                         : budget.lock_at_end;
        Result<Descriptor> lock = store.lock(context_.at(budget.last_round).within(wait));
        if (lock && !*lock && starts_job()) return Descriptor();
        const Result<State> stored = !lock   ? lock.error()
                                     : *lock ? store.read()
                                             : Error{"another check holds the state"};
        if (!stored) {
            findings_.push_back(blind(stored.error()));
            return Descriptor();
        }
        state_ = stored->node == context_.node ? *stored : State();
        if (request_.forget) state_.known_ports.clear();
        return std::move(*lock);
    }

    bool sample(bool ask_far_ends) {
        // A job's start shows as well as Slurm could that the node is in service.
        const bool resumed = state_.out_of_service && !request_.out_of_service.value_or(!starts_job());
        if (resumed || is(CheckKind::Retest)) state_.fabric.clear();
        if (resumed) start_afresh(state_);
        state_.out_of_service = request_.out_of_service.value_or(state_.out_of_service);
        // root can also run a prolog on a drained node, so the next health check makes sure.
        if (request_.out_of_service || resumed || request_.slurm_silent) state_.unanswered = !request_.out_of_service;
        if (!observe("the counters", observe_counters)) return false;
        const Findings notes = read_far_ends(snapshot_.ports, state_.fabric, context_, ask_far_ends);
        for (const Finding& note : is(CheckKind::ReadOnly) ? Findings() : notes) log_line(note.line());
        append(findings_, notes);
        return true;
    }

    Findings follow_counters() {
        CounterHistory& history = state_.history;
        const bool rebooted = history.boot_id != snapshot_.boot_id;
        if (rebooted) {
            state_.passed_at.reset();
            state_.cap_reached.reset();
        }
        follow_clock(state_, snapshot_, wall_now());
        // A node that was found drained, and remembers no trouble, has its quiet time still to serve.
        if (state_.out_of_service && state_.last_trouble == WallTime()) state_.last_trouble = wall_now();
        const bool reloaded = std::any_of(snapshot_.ports.begin(), snapshot_.ports.end(), [&](const Port& port) {
            const auto log = history.ports.find(port.key());
            return log != history.ports.end() && log->second.generation != port.adapter.generation;
        });
        add_samples(history, snapshot_);
        // Somebody may have mended it without our ever seeing the node drained.
        const bool handled = rebooted || reloaded || (!is(CheckKind::JobEnd) && has_new_flap(history));
        if (state_.pending && (handled || wall_now() - state_.pending->time > pending_lifetime)) state_.pending.reset();
        if (has_new_flap(history)) state_.last_trouble = wall_now();
        if (starts_job()) open_job(history, request_.job);
        if (is(CheckKind::JobEnd)) {
            if (request_.started_at) history.jobs[std::to_string(request_.job)] = *request_.started_at;
            changes_ = close_job(history, request_.job, snapshot_.ports);
        }
        if (!is(CheckKind::JobEnd) && !is(CheckKind::Health)) return {};
        Findings findings = judge_counters(history, snapshot_.ports, context_.settings);
        finish_findings(findings, context_.node, context_.settings);
        return findings;
    }

    // Only a check that could have found a fault shows that it has gone.
    void forget_shared_faults(bool tested) {
        const auto gone = [&](const std::string& key) {
            return (tested || starts_with(key, "port.")) &&
                   std::none_of(findings_.begin(), findings_.end(),
                                [&](const Finding& one) { return one.key() == key; });
        };
        state_.shared.erase(std::remove_if(state_.shared.begin(), state_.shared.end(), gone), state_.shared.end());
    }

    void commit(const Store& store, bool tested) {
        Findings counted = follow_counters();
        // Stored before Slurm is told, so that neither a silent controller nor a kill loses it.
        if (!counted.empty() && counted.front().drains())
            state_.pending = Evidence{format_version, wall_now(), request_.job, counted.front()};
        if (verdict_of(findings_) == Verdict::Fault || verdict_of(counted) == Verdict::Fault)
            state_.last_trouble = wall_now();
        const bool passed = probes_.all_passed && verdict_of(findings_) <= Verdict::Warn;
        if (tested || !passed) state_.passed_at = passed ? snapshot_.uptime : std::nullopt;
        forget_shared_faults(tested);
        state_.node = context_.node;
        state_.hostname = snapshot_.hostname;
        remember(state_.known_ports, snapshot_);
        if (const Status written = store.write(state_); !written) {
            findings_.push_back(blind(written.error()));
            // A drain that cannot be remembered would be made again after the repair.
            state_.pending.reset();
            for (Finding& finding : counted) {
                if (finding.severity == Severity::Fault)
                    finding =
                        code::check_error(finding.code + " " + finding.detail() + ", but the state cannot be saved");
            }
        }
        append(findings_, counted);
    }

    const CheckContext& context_;
    const Request& request_;
    const Deadline recovery_;
    bool has_ports_ = false, starved_ = false;
    std::optional<std::vector<std::string>> active_;
    State state_;
    Snapshot snapshot_;
    Probes probes_;
    Findings findings_;
    std::vector<Change> changes_;
};

}  // namespace

void finish_findings(Findings& findings, const std::string& node, const Settings& settings) {
    settings.grade(findings);
    for (Finding& finding : findings) finding.node = finding.node.empty() ? node : finding.node;
    sort_worst_first(findings);
}

NodeFacts CheckResult::facts(const Settings& settings) const {
    NodeFacts facts;
    facts.mode = settings.mode;
    facts.exempt = settings.level == Level::Off;
    facts.max_drained = settings.max_drained;
    facts.max_requeues = settings.max_requeues;
    facts.severities = settings.severities;
    facts.booting = snapshot.uptime && *snapshot.uptime < boot_time;
    facts.active = active;
    facts.pending = state.pending;
    facts.shared = state.shared;
    facts.cap_reached = cap_still_reached(state, settings.max_drained);
    return facts;
}

std::optional<std::string> CheckResult::why_kept_out(const Evidence& evidence, const Settings& settings) const {
    if (auto why = why_unproven(evidence.finding, snapshot.ports, settings)) return why;
    return ibcheck::why_kept_out(state, evidence, settings, wall_now());
}

unsigned CheckResult::counted_ports() const {
    return static_cast<unsigned>(
        std::count_if(snapshot.ports.begin(), snapshot.ports.end(), [](const Port& port) { return port.checked; }));
}

State recall_state(const CheckContext& context) {
    const Result<State> state = context.store().read();
    return state && state->node == context.node ? *state : State();
}

bool must_ask_slurm(const CheckContext& context) {
    const Result<State> state = context.store().read();
    if (!state) return false;
    if (state->node == context.node) return must_ask_slurm(*state);
    // The state may have been lost while the node was drained, as it is at each boot of a diskless node. Only a node
    // that has been up for long and has no StateDir has surely never been checked.
    return read_uptime(Tree()).value_or(0s) < 1h || may_exist(context.settings.state_dir);
}

CheckResult inspect(const CheckContext& context, const Request& request) {
    return Inspector(context, request).run();
}

}  // namespace ibcheck
