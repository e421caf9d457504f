// The pair test after a job that ended badly.
#include "after_job.hpp"

#include "ibcheck/act/ended_job.hpp"
#include "ibcheck/act/execute.hpp"
#include "ibcheck/base/finally.hpp"
#include "ibcheck/pairtest/group_verdict.hpp"
#include "ibcheck/pairtest/member.hpp"
#include "ibcheck/pairtest/roster.hpp"
#include "ibcheck/repair/follow_up.hpp"

namespace ibcheck::epilog {
namespace {

// The jobs of one scancel end within this time of each other.
constexpr Seconds gathering{0.3};
// The driver's own epilog usually comes within this time, and then nobody need ask it.
constexpr Seconds usual_delay{1};
constexpr size_t max_queued_tests = 256, max_jobs_of_one_test = 256;

bool had_retries(const Change& change) {
    return any_in(retry_counters, [&](const char* name) { return change.counts.count(name) > 0; });
}

// On a congested fabric most jobs have retries, so those call for a test at most as often as a follow-up is made.
bool claim_retries(const node::CheckContext& context) {
    return repair::claim_follow_up(context, FollowUp{.port = "retries"});
}

bool has_completed(const slurm::Job& job, slurm::Scheduler& scheduler) {
    return any_in(scheduler.current_runs(job.id).value_or({}), [&](const slurm::JobRun& run) {
        return run.id == job.id && run.state == slurm::JobRun::State::Completed;
    });
}

// This node's group in the job, with its driver first. Empty if it would have no partner.
std::vector<std::string> nodes_to_test(const node::CheckContext& context, const slurm::Job& job) {
    const pairtest::Roster roster = pairtest::Roster::of(job, context.site->config, context.settings);
    std::vector<std::string> nodes = roster.paired_in(roster.group_of(context.node));
    return nodes.size() > 1 && contains(nodes, context.node) ? nodes : std::vector<std::string>();
}

// What was done is told once, with the first job.
Record for_another_job(Record record, const slurm::Job& job) {
    record.job = job.id;
    record.attempt = job.attempt;
    for (Action& action : record.actions) {
        if (action.outcome == Outcome::Done) action.outcome = Outcome::Already;
    }
    return record;
}

}  // namespace

std::optional<Retest> find_cause_to_test(const node::CheckContext& context, slurm::Job job, const Ending& ending,
                                         const Record& epilog) {
    // The test guards the nodes, so a user can turn it neither off nor on.
    job.requested.reset();
    if (epilog.job_size < 2 || context.settings.level < Level::Pairs) return std::nullopt;
    if (job.failed || ending.script_failed) return Retest{job};
    if (any_in(epilog.changes, had_retries) && claim_retries(context)) return Retest{job};
    if (ending.task_failed) return Retest{job, true};
    return std::nullopt;
}

void Retests::seek(const node::CheckContext& context, const Retest& retest, node::Attempt& attempt) {
    const std::vector<std::string> nodes = nodes_to_test(context, retest.job);
    rpc::Peers peers(services_.dialer, context);
    for (const std::string& driver : pairtest::drivers_of(nodes)) {
        if (driver == context.node) return drive(context, retest);
        const Seconds delay = driver == nodes.front() ? usual_delay : Seconds(0);
        if (attempt.await(node::Attempt::Step::Retested, Deadline::in(delay))) return;
        if (peers.ask(driver, rpc::Request::of(retest), Deadline::in(context.settings.timeout))) return;
    }
}

void Retests::drive(const node::CheckContext& context, const Retest& retest) {
    const std::vector<std::string> nodes = nodes_to_test(context, retest.job);
    const node::SharedAttempt attempt = services_.jobs.find(retest.job);
    if (nodes.empty() || attempt->reached(node::Attempt::Step::Stopped) ||
        !attempt->reach(node::Attempt::Step::RetestDue))
        return;
    std::unique_lock lock(mutex_);
    const auto alike = std::find_if(queue_.begin(), queue_.end(), [&](const Due& due) {
        return due.nodes == nodes && due.jobs.front().job.partition == retest.job.partition;
    });
    if (alike != queue_.end() && alike->jobs.size() < max_jobs_of_one_test) alike->jobs.push_back(retest);
    if (alike == queue_.end() && queue_.size() < max_queued_tests) queue_.push_back({context, nodes, {retest}});
    if (std::exchange(running_, true)) return;
    const Finally done([&] {
        if (!lock) lock.lock();
        running_ = false;
    });
    while (!queue_.empty()) {
        lock.unlock();
        sleep_until(Deadline::in(gathering));
        lock.lock();
        Due due = std::move(queue_.front());
        queue_.erase(queue_.begin());
        lock.unlock();
        run(std::move(due));
        lock.lock();
    }
}

void Retests::run(Due due) const {
    const auto is_doubtful = [](const Retest& retest) { return retest.unless_completed; };
    if (all_in(due.jobs, is_doubtful)) {
        const auto scheduler = due.context.open_slurm();
        erase_where(due.jobs, [&](const Retest& retest) { return has_completed(retest.job, *scheduler); });
    }
    if (due.jobs.empty()) return;
    const node::CheckContext context = due.context.anew(due.context.settings.timeout);
    pairtest::Invitation invitation{.purpose = pairtest::Purpose::AfterJob, .driver = context.node};
    for (const Retest& retest : due.jobs) invitation.jobs.push_back(retest.job);
    const JobId job = invitation.jobs.front().id;
    rpc::Peers peers(services_.dialer, context);
    if (!peers.can_sign()) return;

    pairtest::GroupCheck group(peers, invitation, pairtest::Schedule::of(context));
    group.invite(due.nodes);
    const auto verdict = pairtest::GroupVerdict::of(group, context.now(), job, Level::Pairs, ~job, {});
    if (!verdict.faults.empty()) verdict.have_stored(group);
    const auto scheduler = context.machine->open_slurm(context.start + context.budget.last_rpc);
    group.release(verdict.results(act::act(*scheduler, verdict.situation)));
}

void join_retest(const pairtest::Services& services, const node::CheckContext& context,
                 const pairtest::Invitation& invitation, rpc::Channel& driver) {
    if (context.settings.level < Level::Pairs) return rpc::refuse(driver, "its Level is below pairs");
    for (const slurm::Job& job : invitation.jobs) services.jobs.find(job)->reach(node::Attempt::Step::Retested);
    const slurm::Job& first = invitation.jobs.front();
    const pairtest::Part part{.record = Record{.event = Event::AfterJob, .job = first.id, .attempt = first.attempt},
                              .last_order = context.start + context.budget.last_order};
    pairtest::PartResult result = pairtest::take_part(context, services.dialer, invitation, driver, part);
    const Record record = result.record.value_or(Record());
    for (auto job = invitation.jobs.begin() + 1; job != invitation.jobs.end(); ++job)
        (void)context.store().append(for_another_job(record, *job));  // the first has shown what goes wrong
    claim_retries(context);
    if (result.share.follow_up) {
        result.share.follow_up->job = first.id;
        repair::run_follow_up(context.anew(context.settings.timeout), services.dialer, *result.share.follow_up);
    }
    for (const slurm::Job& job : invitation.jobs) tell_accounting(context, for_another_job(record, job));
}

void tell_accounting(const node::CheckContext& context, const Record& record) {
    if (record.mode == Mode::Observe) return;
    const auto is_own_fault = [&](const Finding& one) {
        return one.severity == Severity::Fault && one.node == record.node;
    };
    act::annotate_ended_job(*context.open_slurm(), record.job, filtered(record.findings, is_own_fault));
}

}  // namespace ibcheck::epilog
