#include "ibcheck/act/ended_job.hpp"

#include <utility>

#include "ibcheck/act/owner_message.hpp"
#include "ibcheck/base/log.hpp"
#include "ibcheck/slurm/job_history.hpp"
#include "ibcheck/slurm/notes.hpp"

namespace ibcheck::act {
namespace {

using Runs = std::vector<slurm::JobRun>;

// slurmctld 22.05 tells slurmdbd of new jobs only every 5 s, so a short job may not be there yet.
constexpr Seconds patience{6.5};
constexpr unsigned max_writes = 3;
constexpr Seconds poll_interval{0.25};
// With no word from slurmctld, a run that ended longer ago is taken for that of an older job with the same id.
constexpr std::chrono::hours max_age{1};

// Accounting's row for the job's last run to end, once the row shows that end. Until then slurmctld's record of the end
// is on its way, and would overwrite the comment.
std::optional<slurm::JobRun> ended_row(JobId job, const Runs& current, const Runs& accounted) {
    const auto has_ended = [](const slurm::JobRun& run) { return run.start && run.end; };
    const Runs runs = slurm::runs_of(slurm::JobName{.id = job}, current, accounted);
    // Only slurmctld can say that a run which accounting shows as going on is a later one.
    if (current.empty() && !runs.empty() && runs.back().start && !runs.back().end) return std::nullopt;
    const Runs ended = filtered(runs, has_ended);
    const Runs rows = slurm::runs_of(slurm::JobName{.id = job}, {}, filtered(accounted, has_ended));
    if (ended.empty() || rows.empty() || rows.back().submitted != ended.back().submitted) return std::nullopt;
    const slurm::JobRun& row = rows.back();
    if (row.state == slurm::JobRun::State::Resized) return std::nullopt;
    if (!current.empty() || wall_now() - row.end.value_or(WallTime()) < max_age) return row;
    return std::nullopt;
}

// False if the comment is somebody else's, or has all the findings.
bool add_findings(std::string& comment, const Findings& findings) {
    std::optional<slurm::JobNote> note = slurm::JobNote::parse(comment);
    if (!note) return false;
    for (size_t i = 0; i < std::min(findings.size(), findings_shown); ++i) note->lines.push_back(findings[i].line());
    const auto is_quote = [](char letter) { return slurm::sql_quotes.find(letter) != std::string_view::npos; };
    for (std::string& line : note->lines) std::replace_if(line.begin(), line.end(), is_quote, '?');
    const std::string before = std::exchange(comment, note->text());
    return comment != before;
}

}  // namespace

void annotate_ended_job(slurm::Scheduler& scheduler, JobId job, const Findings& findings) {
    if (findings.empty()) return;
    const Deadline deadline = Deadline::in(patience);
    Result<Runs> accounted = scheduler.accounted_runs(slurm::JobName{.id = job});
    if (!accounted) return;
    const Runs current = scheduler.current_runs(job).value_or({});
    // A task is asked for by its name from here on, since its raw id may bring the whole array.
    const Runs runs = slurm::runs_of(slurm::JobName{.id = job}, current, *accounted);
    if (runs.empty()) return;
    // The job's other nodes may write at the same moment, so the comment is read back, and written again if need be.
    for (unsigned writes = 0; accounted && writes < max_writes;) {
        if (std::optional<slurm::JobRun> row = ended_row(job, current, *accounted)) {
            if (!add_findings(row->admin_comment, findings)) return;
            const Status done = scheduler.set_accounted_comment(*row, row->admin_comment);
            if (!done) return log_line("cannot leave a note in accounting: " + done.error().message);
            ++writes;
        }
        if (deadline.passed()) return;
        sleep_until(Deadline::in(poll_interval));
        accounted = scheduler.accounted_runs(runs.back().name);
    }
}

}  // namespace ibcheck::act
