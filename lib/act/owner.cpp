#include "ibcheck/act/owner.hpp"

#include <fmt/core.h>

#include "ibcheck/base/log.hpp"
#include "ibcheck/slurm/notes.hpp"
#include "ibcheck/slurm/run_dir.hpp"

namespace ibcheck::act {

void tell_owner(const slurm::Job& job, slurm::Scheduler& scheduler, const std::vector<std::string>& lines) {
    if (lines.empty()) return;
    // salloc may never start a step to show a message in.
    if (job.from_salloc) {
        const Result<slurm::JobStatus> status = scheduler.job(job.id);
        const std::string message = "ibcheck: " + join(lines, "\nibcheck: ");
        if (status && !status->batch && scheduler.notify(job.id, message)) return;
    }
    if (const Status posted = slurm::RunDir(job.id).post(lines); !posted)
        log_line("cannot leave a message: " + posted.error().message);
}

void answer_unknown(const slurm::Job& job, slurm::Scheduler& scheduler, const std::string& why) {
    if (!job.asked()) return;
    if (job.node == job.node_list().front())
        tell_owner(job, scheduler,
                   {printable(fmt::format("unknown: the check gave no result on {}: {}", job.node, why))});
    slurm::RunDir(job.id).mark_answered();
}

std::vector<std::string> briefing(const slurm::Job& job, Level level, slurm::Scheduler& scheduler) {
    std::vector<std::string> lines;
    if (job.requested && *job.requested < level) {
        lines.push_back(fmt::format("this site does not allow --ib-check={}; checking at level {}",
                                    name_of(*job.requested), name_of(level)));
    }
    if (job.attempt == 0) return lines;
    const Result<slurm::JobStatus> status = scheduler.job(job.id);
    const std::optional<slurm::JobNote> note = status ? slurm::JobNote::parse(status->admin_comment) : std::nullopt;
    if (note && note->stops > 0 && note->attempt + 1 == job.attempt && !note->lines.empty())
        lines.push_back(fmt::format("job {} was requeued before it started: {}", job.id, note->lines.front()));
    return lines;
}

}  // namespace ibcheck::act
