#include "mid_job.hpp"

namespace ibcheck::repair {
namespace {

constexpr size_t max_jobs_asked = 16;

bool is_of_counter(const Finding& finding) {
    return finding.code == code::adapter_failed.name ||
           any_in(all_counter_rules(), [&](const CounterRule& rule) { return rule.code->name == finding.code; });
}

// The oldest first, since it spans the most. The state also has jobs whose epilog never ran.
std::vector<slurm::JobStatus> running_jobs(const CounterHistory& history, slurm::Scheduler& scheduler) {
    std::multimap<Seconds, JobId> by_start;
    for (const auto& [id, start] : history.jobs)
        by_start.emplace(start, static_cast<JobId>(parse_unsigned(id).value_or(0)));
    std::vector<slurm::JobStatus> running;
    size_t asked = 0;
    for (auto entry = by_start.begin(); entry != by_start.end() && asked++ < max_jobs_asked; ++entry) {
        const Result<slurm::JobStatus> status = scheduler.job(entry->second);
        if (status && status->state == slurm::JobStatus::State::Running) running.push_back(*status);
    }
    return running;
}

}  // namespace

Findings of_counters(const Findings& findings) {
    return filtered(findings, is_of_counter);
}

std::vector<JobId> judge_mid_job(const node::CheckContext& context, slurm::Scheduler& scheduler,
                                 node::CheckResult& checked, Record& record) {
    const std::vector<slurm::JobStatus> running = running_jobs(checked.state.history, scheduler);
    if (running.empty()) return {};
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
