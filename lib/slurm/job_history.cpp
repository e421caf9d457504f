#include "ibcheck/slurm/job_history.hpp"

#include <fmt/core.h>

#include <set>

#include "ibcheck/base/hostlist.hpp"
#include "ibcheck/base/lists.hpp"
#include "ibcheck/base/text.hpp"
#include "ibcheck/slurm/notes.hpp"

namespace ibcheck::slurm {
namespace {

using Runs = std::vector<JobRun>;
using State = JobRun::State;

// A requeued job is submitted anew when its epilogs are over.
constexpr std::chrono::hours max_requeue_gap{1};

// Slurm cuts a long list short, and ends it in "...".
bool is_listed(uint32_t task, const std::string& list) {
    return any_in(split(list.substr(0, list.find('%')), ","), [&](const std::string& range) {
        std::vector<uint64_t> numbers;
        for (const std::string& word : split(range, "-:")) {
            const std::optional<uint64_t> number = parse_unsigned(word);
            if (!number) return false;
            numbers.push_back(*number);
        }
        if (numbers.size() < 2) return !numbers.empty() && numbers[0] == task;
        const uint64_t step = numbers.size() > 2 ? std::max<uint64_t>(numbers[2], 1) : 1;
        return numbers[0] <= task && task <= numbers[1] && (task - numbers[0]) % step == 0;
    });
}

bool is_called(const JobRun& run, const JobName& name) {
    if (name.kind == JobName::Kind::Plain) return run.id == name.id;
    if (name.kind == JobName::Kind::Task && run.id == name.id && is_listed(name.index, run.waiting_tasks)) return true;
    return run.name.kind == name.kind && run.name.id == name.id && run.name.index == name.index;
}

const JobRun* waiting_tasks(const Runs& current) {
    const auto found =
        std::find_if(current.begin(), current.end(), [](const JobRun& run) { return !run.waiting_tasks.empty(); });
    return found == current.end() ? nullptr : &*found;
}

// Accounting starts a new row when a job shrinks. The first has all the nodes.
Runs without_resizes(Runs rows) {
    Runs runs;
    for (JobRun& row : rows) {
        if (!runs.empty() && runs.back().state == State::Resized && runs.back().id == row.id) {
            row.nodes = runs.back().nodes;
            row.submitted = runs.back().submitted;
            row.start = runs.back().start;
            runs.pop_back();
        }
        runs.push_back(std::move(row));
    }
    return runs;
}

// slurmctld's record takes the place of accounting's, which may lag. It lacks the nodes at times, and a shrunk job's.
void add_current(Runs& runs, JobRun current) {
    for (const JobRun& run : runs) {
        if (run.submitted != current.submitted || run.nodes.empty()) continue;
        current.nodes = run.nodes;
        current.start = run.start;
    }
    erase_where(runs, [&](const JobRun& run) { return run.submitted >= current.submitted; });
    runs.push_back(std::move(current));
}

bool led_to(const JobRun& run, const JobRun& next) {
    if (run.id != next.id) return false;
    if (next.attempt) return *next.attempt > 0;
    const bool requeued =
        run.state == State::Requeued || run.state == State::NodeFailed || run.state == State::Preempted;
    return requeued && run.end && next.submitted - *run.end < max_requeue_gap;
}

std::vector<PastDrain> drains_in(const std::vector<NodeStatus>& nodes, const std::vector<NodeEvent>& events) {
    std::vector<PastDrain> drains;
    const auto is_known = [&](const Evidence& evidence) {
        return any_in(drains, [&](const PastDrain& drain) {
            const Evidence& known = drain.evidence;
            return drain.source != PastDrain::Source::Event && known.finding.node == evidence.finding.node &&
                   known.job == evidence.job && known.finding.key() == evidence.finding.key() &&
                   known.time - max_clock_skew <= evidence.time;
        });
    };
    for (const NodeStatus& node : nodes) {
        if (drained_by_us(node)) drains.push_back({PastDrain::Source::Reason, evidence_of(node)});
        std::optional<Evidence> comment = parse_node_comment(node.comment);
        if (!comment) continue;
        comment->finding.node = node.name;
        if (!is_known(*comment)) drains.push_back({PastDrain::Source::Comment, *comment});
    }
    std::vector<PastDrain> past;
    for (const NodeEvent& event : events) {
        if (!is_ours(event.reason)) continue;
        const Evidence evidence =
            evidence_of(NodeStatus{.name = event.node, .reason = event.reason, .reason_time = event.start});
        if (!is_known(evidence)) past.push_back({PastDrain::Source::Event, evidence});
    }
    append(drains, past);
    return drains;
}

std::vector<std::string> unasked_of(const ControllerAnswers& controller, const AccountingAnswers& accounting,
                                    bool accounted) {
    std::vector<std::string> lines;
    const auto add = [&](const char* what, const Error& error) {
        lines.push_back(fmt::format("{}: {}.", what, error.message));
    };
    if (!controller.runs) {
        add("The job's state and AdminComment in slurmctld, and the drained nodes", controller.runs.error());
    } else if (!controller.nodes) {
        add("The drained nodes", controller.nodes.error());
    }
    if (!accounting.runs) {
        add("Accounting, which keeps ended jobs and past drains", accounting.runs.error());
    } else if (!accounted) {
        add("Accounting", {"it has no such job, or does not show it to this user"});
    } else if (!accounting.events) {
        add("Past drains in accounting", accounting.events.error());
    }
    return lines;
}

Error unresolved(const JobName& name, const ControllerAnswers& controller, const AccountingAnswers& accounting) {
    const std::string text = job_name_text(name);
    if (name.kind == JobName::Kind::Task && controller.runs &&
        any_in(*controller.runs, [](const JobRun& run) { return contains(run.waiting_tasks, "..."); }))
        return {fmt::format("cannot find job {}: it may be among the tasks that have not started", text)};
    const std::string first = controller.runs ? "slurmctld does not have it" : controller.runs.error().message;
    const std::string second = accounting.runs ? "accounting does not have it" : accounting.runs.error().message;
    if (first == second) return {fmt::format("cannot find job {}: {}", text, first)};
    return {fmt::format("cannot find job {}: {}, and {}", text, first, second)};
}

}  // namespace

std::vector<std::string> nodes_of(const JobRun& run) {
    const Result<HostList> list = HostList::parse(run.nodes);
    return list ? list->expand() : std::vector<std::string>();
}

bool ended_badly(const JobRun& run) {
    return run.state == State::Failed || run.state == State::TimedOut || run.state == State::Cancelled ||
           run.state == State::NodeFailed || run.state == State::Requeued;
}

Runs runs_of(const JobName& name, const Runs& current, const Runs& accounted) {
    // While an array has tasks that wait, what was submitted before it belongs to an older job.
    const JobRun* waiting = waiting_tasks(current);
    Runs runs = filtered(accounted, [&](const JobRun& run) {
        return is_called(run, name) && (waiting == nullptr || run.submitted >= waiting->submitted);
    });
    std::stable_sort(runs.begin(), runs.end(),
                     [](const JobRun& a, const JobRun& b) { return a.submitted < b.submitted; });
    runs = without_resizes(std::move(runs));
    for (const JobRun& run : current) {
        if (is_called(run, name)) add_current(runs, run);
    }
    if (runs.empty()) return runs;
    auto first = std::prev(runs.end());
    for (; first != runs.begin() && led_to(*std::prev(first), *first); --first) {
        if (const std::optional<unsigned> attempt = first->attempt) std::prev(first)->attempt = *attempt - 1;
    }
    runs.erase(runs.begin(), first);
    for (unsigned i = 0; i < runs.size(); ++i) runs[i].attempt = runs[i].attempt.value_or(i);
    return runs;
}

ControllerAnswers ControllerAnswers::ask(Scheduler& scheduler, const JobName& name) {
    const Result<Runs> runs = scheduler.current_runs(name.id);
    if (!runs) return ControllerAnswers{.runs = runs, .nodes = runs.error()};
    return ControllerAnswers{.runs = runs, .nodes = scheduler.nodes()};
}

AccountingAnswers AccountingAnswers::ask(Scheduler& scheduler, const JobName& name) {
    AccountingAnswers answers{.runs = scheduler.accounted_runs(name)};
    const Runs runs = runs_of(name, {}, answers.runs.value_or({}));
    if (!runs.empty()) answers.events = scheduler.node_events(std::string(note_prefix), runs.front().submitted);
    return answers;
}

Result<JobHistory> JobHistory::of(const JobName& name, const ControllerAnswers& controller,
                                  const AccountingAnswers& accounting) {
    const Runs accounted = accounting.runs.value_or({});
    JobHistory history{.name = name, .id = name.id, .runs = runs_of(name, controller.runs.value_or({}), accounted)};
    if (history.runs.empty() && name.kind != JobName::Kind::Plain) return unresolved(name, controller, accounting);
    if (!history.runs.empty()) history.id = history.runs.back().id;

    bool is_accounted = false;
    for (const JobRun& run : history.runs) history.admin_comments.push_back(run.admin_comment);
    for (const JobRun& row : accounted) {
        if (history.runs.empty() || row.id != history.id || row.submitted < history.runs.front().submitted) continue;
        history.admin_comments.push_back(row.admin_comment);
        is_accounted = true;
    }
    history.drains = drains_in(controller.nodes.value_or({}), accounting.events.value_or({}));
    const std::vector<std::string> names = history.nodes();
    const std::set<std::string> own(names.begin(), names.end());
    history.node_states =
        filtered(controller.nodes.value_or({}), [&](const NodeStatus& node) { return own.count(node.name) > 0; });
    history.unasked = unasked_of(controller, accounting, is_accounted);
    return history;
}

std::optional<WallTime> JobHistory::submitted() const {
    const JobRun* first = run(0);
    return first == nullptr ? std::nullopt : std::optional(first->submitted);
}

const JobRun* JobHistory::run(unsigned attempt) const {
    const auto found =
        std::find_if(runs.begin(), runs.end(), [&](const JobRun& one) { return one.attempt == attempt; });
    return found == runs.end() ? nullptr : &*found;
}

std::vector<std::string> JobHistory::nodes() const {
    std::vector<std::string> all;
    std::set<std::string> seen;
    for (const JobRun& one : runs)
        append(all, filtered(nodes_of(one), [&](const std::string& node) { return seen.insert(node).second; }));
    return all;
}

bool JobHistory::has_all_nodes() const {
    return run(0) != nullptr &&
           !any_in(runs, [](const JobRun& one) { return one.state != State::Pending && one.nodes.empty(); });
}

}  // namespace ibcheck::slurm
