#include "ibcheck/act/execute.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <set>
#include <tuple>

#include "ibcheck/act/owner_message.hpp"
#include "ibcheck/act/running_job.hpp"
#include "ibcheck/base/hostlist.hpp"
#include "ibcheck/base/log.hpp"
#include "ibcheck/base/random.hpp"

namespace ibcheck::act {
namespace {

// The epilogs of one job end together. Spread out, most of them see the others' drains when they count.
constexpr unsigned max_jitter_ms = 300;
// slurmctld passes a message on from a queue, and the end of the job must not overtake it.
constexpr Seconds delivery_time{1};
// Slurm's times are whole seconds.
constexpr Seconds slurm_tick{1};
// What a wait must leave for the calls that follow it.
constexpr Seconds time_for_calls{2};
// A drain that is younger may still have the Comment of an earlier one, which makes it look like an administrator's.
constexpr std::chrono::seconds comment_delay{60};

Action failed(Action action, const std::string& why) {
    action.outcome = Outcome::Failed;
    action.detail = why;
    return action;
}

template <class T>
Action unless_refused(const Action& action, const Result<T>& done) {
    return done ? action : failed(action, done.error().message);
}

// False if the comment is not ours to write, or Slurm refuses it.
bool write_note(slurm::Scheduler& scheduler, const slurm::JobStatus& job, const Findings& findings,
                const Action* stop) {
    std::optional<slurm::JobNote> note = slurm::JobNote::parse(job.admin_comment);
    if (!note) return false;
    const bool stops = stop != nullptr && stop->outcome == Outcome::Done && stop->kind != ActionKind::Signal;
    if (stops && (note->stops == 0 || note->attempt != job.attempt)) {
        ++note->stops;
        note->attempt = job.attempt;
    }
    for (size_t i = 0; i < std::min(findings.size(), findings_shown); ++i) note->lines.push_back(findings[i].line());
    if (stop != nullptr && stop->outcome != Outcome::Already) note->lines.push_back(stop->sentence());
    const Status done = scheduler.set_admin_comment(job.id, note->text());
    if (!done) log_line(done.error().message);
    return static_cast<bool>(done);
}

class Executor {
  public:
    Executor(slurm::Scheduler& scheduler, const Situation& situation, SlurmView view)
        : scheduler_(scheduler), situation_(situation), view_(std::move(view)) {}

    Plan run() && {
        replan(Question::Job);
        const bool requeues_at_once = is_due(ActionKind::Requeue);
        if (requeues_at_once) stop_job();
        replan(Question::Nodes);
        // Whether a job is moved off a degraded node depends on where else it could run.
        if (!plan_.stop) replan(Question::Reservations);
        if (!requeues_at_once && plan_.stop && *view_.job) stop_job();
        for (const Drain& drain : plan_.drains) rewrite(drain);
        while (drain_next()) continue;
        // Nothing that Slurm says from here on reopens a drain.
        for (const Drain& drain : plan_.drains) view_.drains_tried.try_emplace(drain.action.target, drain.action);
        trim_to_cap();
        write_comments();
        replan(Question::Reservations);
        if (plan_.exclude_list) exclude();
        raise_alerts();
        plan_.reasons = reasons_;
        return std::move(plan_);
    }

    Result<Plan> stand_by() && {
        replan(Question::Nodes);
        const Faults news = news_for_owner(plan_.faults, situation_);
        if (news.empty()) return std::move(plan_);
        if (!view_.job) view_.job = scheduler_.job(situation_.job->id);
        const Result<slurm::JobStatus> job = *view_.job;
        if (!job) return job.error();
        if (job->state != slurm::JobStatus::State::Running || job->attempt > situation_.job->attempt)
            return std::move(plan_);
        note_stop(*job, faults_to_tell(news, false));
        const auto tell = [&] {
            return scheduler_.notify(job->whole, running_message(news, situation_, plan_.actions()));
        };
        if (const Status told = tell(); !told) log_line(told.error().message);
        if (!plan_.stop || plan_.stop->outcome != Outcome::Done) return std::move(plan_);

        sleep_until(Deadline::in(delivery_time));
        do_as_owner_asks(*job);
        replan(Question::Reservations);
        if (plan_.exclude_list) exclude();
        if (!plan_.stop->in_effect()) (void)tell();
        return std::move(plan_);
    }

  private:
    // Answers the decision's questions, as far as `last`.
    void replan(Question last) {
        while (true) {
            plan_ = decide(situation_, view_);
            if (!plan_.question || *plan_.question > last) return;
            switch (*plan_.question) {
                case Question::Job:
                    view_.job = scheduler_.job(situation_.job->id);
                    break;
                case Question::Node:
                    view_.node = scheduler_.node(situation_.nodes.front().name);
                    break;
                case Question::Nodes:
                    if (!situation_.job)
                        sleep_until(Deadline::in(std::chrono::milliseconds(random_number() % max_jitter_ms)));
                    view_.nodes = scheduler_.nodes();
                    break;
                case Question::Partition:
                    view_.partition = scheduler_.partition_nodes(situation_.job->partition);
                    break;
                case Question::Reservations:
                    view_.reservations = scheduler_.reservations();
                    break;
            }
        }
    }

    bool is_due(ActionKind kind) const {
        return plan_.stop && plan_.stop->kind == kind && plan_.stop->outcome == Outcome::Done;
    }

    // A job_submit plugin can also drop the comment and report success. That matters only once the restart count,
    // which must then stand in, could end the requeues.
    bool is_note_kept(const slurm::JobStatus& job) {
        const auto could_end = [&](const Fault& fault) { return job.attempt >= fault.max_requeues; };
        if (!any_in(plan_.faults, could_end)) return true;
        const Result<slurm::JobStatus> again = scheduler_.job(job.id);
        const std::optional<slurm::JobNote> note = again ? slurm::JobNote::parse(again->admin_comment) : std::nullopt;
        return note && note->stops > 0 && note->attempt == job.attempt;
    }

    void note_stop(const slurm::JobStatus& job, const Findings& told) {
        const bool written = job.state != slurm::JobStatus::State::Over &&
                             write_note(scheduler_, job, told, plan_.stop ? &*plan_.stop : nullptr);
        if (!is_due(ActionKind::Requeue) || (written && is_note_kept(job))) return;
        view_.note_refused = true;
        replan(Question::Job);
    }

    void do_as_owner_asks(const slurm::JobStatus& job) {
        if (is_due(ActionKind::Requeue)) return requeue(job);
        const slurm::OnFault& wish = *situation_.job->running;
        const int number = is_due(ActionKind::Signal) ? wish.signal : SIGKILL;
        view_.stop_tried = unless_refused(*plan_.stop, scheduler_.signal(job.whole, number, wish.to_script));
    }

    void stop_job() {
        // A job is failed only if its faulty nodes are taken out. The first drain shows whether Slurm allows that.
        if (is_due(ActionKind::Fail)) drain_next();
        const slurm::JobStatus job = **view_.job;
        const Findings told = faults_to_tell(plan_.faults, false);
        if (told.empty() || !plan_.stop) return;
        note_stop(job, told);
        if (is_due(ActionKind::Requeue)) {
            requeue(job);
        } else if (is_due(ActionKind::Fail)) {
            if (!job.batch) {
                const std::vector<std::string> lines = owner_message(told, plan_.actions());
                (void)scheduler_.notify(job.whole, "ibcheck: " + join(lines, "\nibcheck: "));
            }
            const bool later = !job.batch && situation_.job->fails_later;
            view_.stop_tried = unless_refused(*plan_.stop, later ? Status{} : scheduler_.fail(job.whole));
        }
    }

    void requeue(const slurm::JobStatus& job) {
        const Result<bool> allowed = scheduler_.requeue(job.whole);
        if (allowed && !*allowed) {
            // Its owner has set Requeue=0 since it was read.
            (*view_.job)->requeueable = false;
            replan(Question::Nodes);
            return stop_job();
        }
        view_.stop_tried = unless_refused(*plan_.stop, allowed);
        if (!allowed) return;
        // Slurm also reports success for a job that was cancelled meanwhile, which it leaves alone.
        view_.job = scheduler_.job(job.id);
        if (*view_.job && (*view_.job)->state == slurm::JobStatus::State::Over) {
            view_.stop_tried->outcome = Outcome::Already;
            view_.stop_tried->detail = "it had ended";
        }
    }

    // If Slurm refuses, the node's own table still keeps it out.
    void rewrite(const Drain& drain) {
        const std::string& node = drain.action.target;
        const std::string reason = slurm::drain_reason(drain.evidence);
        if (drain.new_reason && !scheduler_.drain(node, reason)) return;
        if (drain.new_reason) reasons_[node] = reason;
        if (drain.new_comment) (void)scheduler_.set_node_comment(node, slurm::node_comment(drain.evidence));
    }

    // False if there was none left to make.
    bool drain_next() {
        const auto due = std::find_if(plan_.drains.begin(), plan_.drains.end(), [&](const Drain& drain) {
            return drain.action.outcome == Outcome::Done && view_.drains_tried.count(drain.action.target) == 0;
        });
        if (due == plan_.drains.end()) return false;
        const std::string& node = due->action.target;
        const Status done = scheduler_.drain(node, slurm::drain_reason(due->evidence));
        view_.drains_tried[node] = unless_refused(due->action, done);
        if (done) {
            made_.push_back(*due);
            return true;
        }
        // A refusal may change what is done with the job. It would also free a place under the cap for the next node,
        // and so cost an RPC for every faulty one, so the drains that are still due share its outcome.
        for (const Drain& drain : plan_.drains) {
            if (drain.action.outcome == Outcome::Done || drain.action.outcome == Outcome::Capped)
                view_.drains_tried.try_emplace(drain.action.target, unless_refused(drain.action, done));
        }
        replan(Question::Nodes);
        return false;
    }

    // Slurm cannot count and drain in one step. Everybody who drained sorts ibcheck's drains the same way, and lifts
    // those of their own that are in excess. Another's must stay, or its node would never learn that it is in service.
    void trim_to_cap() {
        if (made_.empty()) return;
        // Until the second is over, a later drain can still sort before ours, and both would stay.
        if (scheduler_.time_left() > slurm_tick + time_for_calls) sleep_until(Deadline::in(slurm_tick));
        const Result<std::vector<slurm::NodeStatus>> nodes = scheduler_.nodes();
        if (!nodes) return;
        std::vector<slurm::NodeStatus> drained;
        std::copy_if(nodes->begin(), nodes->end(), std::back_inserter(drained), [&](const slurm::NodeStatus& node) {
            const bool young = node.drained && node.reason_time + comment_delay > situation_.time;
            return slurm::drained_by_us(node) || (young && slurm::is_ours(node.reason));
        });
        std::sort(drained.begin(), drained.end(), [](const slurm::NodeStatus& a, const slurm::NodeStatus& b) {
            return std::tie(a.reason_time, a.name) < std::tie(b.reason_time, b.name);
        });
        size_t cap = 0;
        for (const Drain& drain : made_) cap = std::max<size_t>(cap, drain.evidence.cap);
        for (const Drain& drain : made_) {
            const std::string written = slurm::drain_reason(drain.evidence);
            const auto is_it = [&](const slurm::NodeStatus& node) {
                return node.name == drain.action.target && slurm::drain_is_ours(node, written);
            };
            const auto place = std::find_if(drained.begin(), drained.end(), is_it);
            const bool in_excess = place != drained.end() && static_cast<size_t>(place - drained.begin()) >= cap;
            if (!in_excess || !scheduler_.undrain(drain.action.target)) continue;
            Action& lifted = view_.drains_tried[drain.action.target];
            lifted.outcome = Outcome::Capped;
            lifted.detail = fmt::format("MaxDrained reached: ibcheck holds {}", count_of(cap, "node"));
        }
    }

    void write_comments() {
        for (const Drain& drain : made_) {
            if (view_.drains_tried[drain.action.target].outcome != Outcome::Done) continue;
            reasons_[drain.action.target] = slurm::drain_reason(drain.evidence);
            if (!drain.with_comment) continue;
            const Status done = scheduler_.set_node_comment(drain.action.target, slurm::node_comment(drain.evidence));
            if (!done) log_line(done.error().message);
        }
    }

    // The list is read again, since the driver of another group may just have added to it.
    void exclude() {
        view_.job.reset();
        replan(Question::Reservations);
        if (!plan_.exclude_list) return;
        const Status done = scheduler_.set_excluded(situation_.job->id, *plan_.exclude_list);
        plan_.exclusion = unless_refused(*plan_.exclusion, done);
        std::optional<slurm::JobNote> note = slurm::JobNote::parse((*view_.job)->admin_comment);
        if (!done || !note) return;
        note->excluded = plan_.our_exclusions;
        (void)scheduler_.set_admin_comment(situation_.job->id, note->text());  // without it, the exclusion only stays
    }

    void raise_alerts() const {
        std::map<std::string, std::vector<std::string>> by_cause;
        for (const Drain& drain : plan_.drains) {
            const Action& action = drain.action;
            if (action.outcome == Outcome::Capped || action.outcome == Outcome::Failed)
                by_cause[action.detail].push_back(action.target);
        }
        for (const auto& [cause, nodes] : by_cause) {
            log_alert(
                fmt::format("{} {} not drained ({})", compress_names(nodes), nodes.size() == 1 ? "is" : "are", cause));
        }
    }

    slurm::Scheduler& scheduler_;
    const Situation& situation_;
    SlurmView view_;
    Plan plan_;
    std::vector<Drain> made_;
    std::map<std::string, std::string> reasons_;
};

}  // namespace

Plan act(slurm::Scheduler& scheduler, const Situation& situation, SlurmView view) {
    return Executor(scheduler, situation, std::move(view)).run();
}

Result<Plan> stand_by(slurm::Scheduler& scheduler, const Situation& situation, const Actions& drains) {
    SlurmView view;
    for (const Action& drain : drains) view.drains_tried[drain.target] = drain;
    return Executor(scheduler, situation, std::move(view)).stand_by();
}

Plan act_alone(slurm::Scheduler& scheduler, const NodeInfo& node, const std::optional<JobCase>& job, Record& record,
               node::Recorder& recorder, const SlurmView& view) {
    const Situation situation{.nodes = {{.name = node.node, .facts = node.facts}},
                              .job = job,
                              .time = recorder.now(),
                              .found_in = record.job};
    if (!node.facts.faults.empty()) recorder.store(record);
    Plan plan = act(scheduler, situation, view);
    record.actions = plan.actions();
    recorder.note_reason(plan.reason_of(node.node));
    return plan;
}

Action resume_node(slurm::Scheduler& scheduler, const std::string& node, bool force, const std::string& written,
                   const std::string& comment) {
    const Result<slurm::NodeStatus> status = scheduler.node(node);
    if (!status) return Action{.kind = ActionKind::Resume, .target = node, .detail = status.error().message};
    Action action = decide_resume(*status, force, written);
    if (action.outcome != Outcome::Done) return action;
    // A node that was off for its repair has also gone DOWN, and Slurm brings back only one with no Reason but its own.
    if (status->down && status->silent) return failed(action, "it is DOWN, and does not answer Slurm");
    const Status lifted = status->down ? scheduler.resume(node) : scheduler.undrain(node);
    if (!lifted) return failed(action, lifted.error().message);
    const Result<slurm::NodeStatus> after = scheduler.node(node);
    if (!after) return failed(action, after.error().message);
    if (after->drained || after->down) return failed(action, "Slurm still has it out of service: " + after->reason);
    if (slurm::may_write_comment(*status) && status->comment != comment)
        (void)scheduler.set_node_comment(node, comment);
    return action;
}

void annotate_job(slurm::Scheduler& scheduler, JobId job, const Findings& findings) {
    if (findings.empty()) return;
    if (const Result<slurm::JobStatus> status = scheduler.job(job)) write_note(scheduler, *status, findings, nullptr);
}

}  // namespace ibcheck::act
