#include "mid_job.hpp"

namespace ibcheck::repair {
namespace {

constexpr size_t max_jobs_asked = 16;

bool is_of_counter(const Finding& finding) {
    if (finding.is_of_unused_port()) return false;
    return finding.code == code::adapter_failed.name ||
           any_in(all_counter_rules(), [&](const CounterRule& rule) { return rule.code->name == finding.code; });
}

bool is_forgotten(JobId job, slurm::Scheduler& scheduler) {
    const Result<std::vector<slurm::JobRun>> runs = scheduler.current_runs(job);
    return runs && !any_in(*runs, [job](const slurm::JobRun& run) { return run.id == job; });
}

// The oldest first, since it spans the most. Those whose epilog can no longer come are taken out of the history.
std::vector<slurm::JobStatus> running_jobs(const node::CheckContext& context, const CounterHistory& history,
                                           slurm::Scheduler& scheduler) {
    std::multimap<Seconds, std::string> by_start;
    for (const auto& [id, start] : history.jobs) by_start.emplace(start, id);
    const Result<slurm::NodeStatus> node = scheduler.node(context.node);
    const bool is_idle = node && !node->busy;
    std::vector<slurm::JobStatus> running;
    std::map<std::string, Seconds> over;
    size_t asked = 0;
    for (const auto& [start, name] : by_start) {
        if (is_idle) {
            over[name] = start;
            continue;
        }
        if (asked++ == max_jobs_asked) break;
        const auto id = static_cast<JobId>(parse_unsigned(name).value_or(0));
        const Result<slurm::JobStatus> status = scheduler.job(id);
        if (status && status->state == slurm::JobStatus::State::Running) running.push_back(*status);
        if (!status && is_forgotten(id, scheduler)) over[name] = start;
    }
    const auto forget = [&](State& state) {
        for (const auto& [name, start] : over) {
            const auto open = state.history.jobs.find(name);
            if (open != state.history.jobs.end() && open->second == start) state.history.jobs.erase(open);
        }
    };
    if (!over.empty()) (void)context.store().change(context.node, forget);
    return running;
}

}  // namespace

Findings of_counters(const Findings& findings) {
    return filtered(findings, is_of_counter);
}

std::vector<JobId> judge_mid_job(const node::CheckContext& context, node::CheckResult& checked, Record& record) {
    // A job whose epilog never ran would excuse a hung adapter for ever.
    const bool is_slow = any_in(checked.ports(), [](const Port& port) { return port.answer == Answer::Late; });
    if (checked.state.history.jobs.empty() || (!checked.counters_rose && !is_slow)) return {};
    const std::unique_ptr<slurm::Scheduler> scheduler = context.open_slurm();
    const std::vector<slurm::JobStatus> running = running_jobs(context, checked.state.history, *scheduler);
    if (running.empty() || !checked.counters_rose) return {};
    record.job = running.front().id;
    record.attempt = running.front().attempt;
    const node::CheckResult again =
        node::check_node(context.anew(context.settings.timeout / 2), {.kind = CheckKind::MidJob, .job = record.job});
    // A rise from before the job began is found only by the first check.
    for (const Finding& finding : of_counters(again.findings)) {
        erase_where(checked.findings, [&](const Finding& earlier) {
            return earlier.key() == finding.key() && earlier.severity <= finding.severity;
        });
    }
    append(checked.findings, of_counters(again.findings));
    sort_worst_first(checked.findings);
    checked.state = again.state;
    std::vector<JobId> ids;
    for (const slurm::JobStatus& job : running) ids.push_back(job.id);
    return ids;
}

}  // namespace ibcheck::repair
