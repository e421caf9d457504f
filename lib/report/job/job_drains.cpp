// Picks the drains that bear on one job.
#include <set>
#include <tuple>

#include "ibcheck/base/hostlist.hpp"
#include "ibcheck/report/history/history.hpp"
#include "ibcheck/report/job/job_report.hpp"

namespace ibcheck::report {
namespace {

using slurm::PastDrain;

// An event starts only when the job's epilog has left the node.
constexpr std::chrono::minutes epilog_time{1};

bool ran_on(const slurm::JobRun& run, const std::string& node) {
    const Result<HostList> list = HostList::parse(run.nodes);
    return list && list->contains(node);
}

// There is no latest time, since the history is that of the last job with this id.
bool names_job(const PastDrain& drain, const slurm::JobHistory& history) {
    const Evidence& evidence = drain.evidence;
    if (evidence.job != history.id) return false;
    const std::optional<WallTime> submitted = history.submitted();
    if (!submitted) return true;
    const bool by_nodes_clock = drain.source == PastDrain::Source::Comment;
    if (evidence.time < (by_nodes_clock ? *submitted - slurm::max_clock_skew : *submitted)) return false;
    // The components of a heterogeneous job are tested together, so one may drain the node of another.
    return any_in(history.runs, [&](const slurm::JobRun& run) {
        return run.start && (run.nodes.empty() || run.name.kind == slurm::JobName::Kind::Component ||
                             ran_on(run, evidence.finding.node));
    });
}

bool befell_job(const PastDrain& drain, const slurm::JobHistory& history) {
    const Evidence& evidence = drain.evidence;
    const Finding& finding = evidence.finding;
    // Software that was changed on disk does not touch a job that has it loaded.
    if (!bears_on_traffic(finding) || (starts_with(finding.code, "stack.") && !finding.life().may_come_up))
        return false;
    const WallTime earliest = drain.source == PastDrain::Source::Event ? evidence.time - epilog_time : evidence.time;
    return any_in(history.runs, [&](const slurm::JobRun& run) {
        return run.start && *run.start <= evidence.time && (!run.end || earliest <= *run.end) &&
               ran_on(run, finding.node);
    });
}

}  // namespace

std::vector<JobDrain> JobDrain::all_of(const slurm::JobHistory& history) {
    std::vector<JobDrain> drains;
    for (const PastDrain& drain : history.drains) {
        const bool named = report::names_job(drain, history);
        if (named || befell_job(drain, history)) drains.push_back({drain.evidence, named});
    }
    std::stable_sort(drains.begin(), drains.end(), [](const JobDrain& a, const JobDrain& b) {
        return std::tie(b.names_job, a.evidence.time) < std::tie(a.names_job, b.evidence.time);
    });
    // Accounting starts another event whenever a drained node changes its state.
    std::set<std::tuple<std::string, std::string, JobId>> seen;
    return filtered(drains, [&](const JobDrain& drain) {
        return seen.emplace(drain.evidence.finding.node, drain.evidence.finding.key(), drain.evidence.job).second;
    });
}

}  // namespace ibcheck::report
