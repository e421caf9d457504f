// Judges one attempt of a job by its records.
#include <fmt/core.h>

#include "ibcheck/base/hostlist.hpp"
#include "ibcheck/model/counters.hpp"
#include "ibcheck/report/history/history.hpp"
#include "ibcheck/report/job/job_report.hpp"
#include "short_leaves.hpp"
#include "traffic.hpp"
#include "words.hpp"

namespace ibcheck::report {
namespace {

using Records = std::vector<const Record*>;

std::optional<Stage> stage_of(Event event, const Records& records) {
    Stage stage;
    std::set<std::string> nodes;
    // Both ends record a pair's finding, and every member what was done to the job.
    std::set<std::string> said;
    for (const Record* record : records) {
        if (record->event != event) continue;
        if (nodes.empty()) stage.time = record->time;
        stage.last_time = record->time;
        const bool is_first = nodes.insert(record->node).second;
        if (is_first) stage.ports += record->ports;
        if (is_first || event == Event::MidJob) stage.exchanges += record->exchanges;
        if (!record->addresses.empty()) stage.addresses[record->node] = record->addresses;
        stage.verdict = std::max({stage.verdict, record->verdict, verdict_of(record->findings)});
        stage.level = std::min(stage.level, record->level);
        for (const Finding& finding : record->findings) {
            if (said.insert(finding.line()).second) stage.findings.push_back(finding);
        }
        for (const Action& action : record->actions) {
            if (said.insert(action.sentence()).second) stage.actions.push_back(action);
        }
    }
    if (nodes.empty()) return std::nullopt;
    stage.nodes.assign(nodes.begin(), nodes.end());
    std::sort(stage.nodes.begin(), stage.nodes.end(), natural_less);
    sort_worst_first(stage.findings);
    return stage;
}

// What the records leave open, as lists of nodes.
struct Gaps {
    std::vector<std::string> seen, unseen, no_prolog, no_epilog, no_counters, no_far_end, named_only;
    // Those that passed no test against other nodes after the job.
    std::vector<std::string> untested;
    size_t job_size = 0;  // 0 if it is not known
    bool has_ports = false;
    bool met_others = false;  // one of its checks was between nodes

    Gaps(const Records& records, const std::vector<std::string>& job_nodes) {
        std::map<std::string, std::map<Event, const Record*>> nodes;
        for (const Record* record : records) {
            nodes[record->node][record->event] = record;
            has_ports = has_ports || record->ports > 0 || !record->changes.empty();
            job_size = std::max<size_t>(job_size, record->job_size);
            met_others = met_others || record->exchanges > 0 || record->event == Event::MidJob ||
                         record->event == Event::AfterJob || record->event == Event::FollowUp;
        }
        for (auto& [node, last] : nodes) {
            seen.push_back(node);
            if (last[Event::Prolog] == nullptr) no_prolog.push_back(node);
            last[Event::Epilog] == nullptr ? no_epilog.push_back(node) : add_counters(*last[Event::Epilog]);
            if (!passed_pairs(last[Event::AfterJob])) untested.push_back(node);
        }
        job_size = std::max(job_size, job_nodes.size());
        unseen = filtered(job_nodes, [&](const std::string& node) { return nodes.count(node) == 0; });
        for (const Record* record : records) {
            for (const Finding& finding : record->findings) {
                for (const std::string& node : {finding.node, finding.peer}) {
                    if (!node.empty() && nodes.count(node) == 0) named_only.push_back(node);
                }
            }
        }
    }

    static bool passed_pairs(const Record* test) {
        const auto left_out = [](const Finding& finding) { return finding.code == code::pair_untested.name; };
        return test != nullptr && test->exchanges > 0 && !any_in(test->findings, left_out);
    }

    void add_counters(const Record& epilog) {
        const auto read_at = [&](End end) {
            return std::count_if(epilog.changes.begin(), epilog.changes.end(),
                                 [end](const Change& change) { return change.end == end; });
        };
        if (read_at(End::Host) < epilog.ports) no_counters.push_back(epilog.node);
        if (read_at(End::Far) < read_at(End::Host)) no_far_end.push_back(epilog.node);
    }
};

std::optional<Finding> first_of(const std::optional<Stage>& stage, Severity severity) {
    if (!stage) return std::nullopt;
    for (const Finding& finding : stage->findings) {
        if (finding.severity == severity && (severity == Severity::Unknown || bears_on_traffic(finding)))
            return finding;
    }
    return std::nullopt;
}

// "Already" with a detail is a job that had ended by itself.
bool has_stopped(const Action& action) {
    return action.is_stop() && action.in_effect() && (action.outcome == Outcome::Done || action.detail.empty());
}

bool stopped(const Attempt& attempt) {
    return attempt.prolog && any_in(attempt.prolog->actions, has_stopped);
}

std::string while_it_ran(const Attempt& attempt) {
    constexpr const char* found = "That was found by a test while the job ran";
    for (const Action& action : attempt.mid_job ? attempt.mid_job->actions : Actions()) {
        if (!has_stopped(action)) continue;
        return fmt::format("{}, and ibcheck then {} the job, as --ib-fault asked", found,
                           action.kind == ActionKind::Requeue ? "requeued" : "ended");
    }
    return found;
}

// With the time of the first record that has it, and what was done to its node.
std::string fault_sentence(const Finding& fault, const Records& records) {
    const auto is_the_fault = [&](const Finding& one) {
        return one.node == fault.node && one.key() == fault.key() && one.observed == fault.observed;
    };
    std::optional<WallTime> time;
    bool drained = false;
    for (const Record* record : records) {
        if (!time && any_in(record->findings, is_the_fault)) time = record->time;
        drained = drained || any_in(record->actions, [&](const Action& action) {
                      return action.kind == ActionKind::Drain && action.target == fault.node && action.in_effect();
                  });
    }
    return seen_sentence(fault, time.value_or(WallTime()), drained);
}

using Judgement = std::pair<Answer, std::string>;

// What speaks for a fault in the network, if anything does.
std::optional<Judgement> judge_findings(const Attempt& attempt, const Records& records) {
    const std::string before =
        stopped(attempt) ? "ibcheck stopped the job before it started" : "That was before the job started";
    const std::array<std::pair<const std::optional<Stage>*, std::string>, 6> stages{{
        {&attempt.prolog, before},
        {&attempt.mid_job, while_it_ran(attempt)},
        {&attempt.health, "That was while the job ran"},
        {&attempt.epilog, "That was found when the job ended"},
        {&attempt.after_job, "That was found by a test of the job's nodes after it ended"},
        {&attempt.follow_up, "That was found by a further test, after one between the job's nodes had failed"},
    }};
    for (const auto& [stage, when] : stages) {
        const auto fault = first_of(*stage, Severity::Fault);
        if (!fault) continue;
        const std::string reason = fmt::format("{} {}.", fault_sentence(*fault, records), when);
        if (attempt.is_lone && !stopped(attempt)) return Judgement(Answer::Maybe, reason + " " + lone_caveat);
        return Judgement(Answer::Yes, reason);
    }
    // A job is stopped only for a fault, so some other node must have found one.
    for (const auto& [stage, when] : stages) {
        if (*stage && any_in((*stage)->actions, std::mem_fn(&Action::is_stop))) {
            return Judgement(Answer::Yes,
                             fmt::format("There was a fault on a node whose records were not read. {}.", when));
        }
    }
    for (auto row = stages.rbegin(); row != stages.rend(); ++row) {
        if (const auto warning = first_of(*row->first, Severity::Warn)) {
            return Judgement(Answer::Maybe,
                             fmt::format("There was a warning, and no fault: {}.", plain_words(*warning)));
        }
    }
    return std::nullopt;
}

// Why the records that were read do not speak for the whole job, if they do not.
std::optional<std::string> shortfall(const Gaps& gaps, const slurm::JobRun* run) {
    const std::string clean = "No fault was found on " + hosts(gaps.seen);
    if (!gaps.unseen.empty()) return fmt::format("{}, but there are no records from {}.", clean, hosts(gaps.unseen));
    if (gaps.job_size > gaps.seen.size()) {
        return fmt::format("{}, but the job had {}, and there are no records from the rest.", clean,
                           count_of(gaps.job_size, "node"));
    }
    if (gaps.job_size == 0) return clean + ", but neither Slurm nor the records say whether the job had other nodes.";
    if (run != nullptr && slurm::ended_badly(*run) && gaps.job_size > 1 && !gaps.untested.empty()) {
        return fmt::format(
            "No fault was found, but the job {}, and there is no passed test between nodes from {} after it. "
            "A cable that goes silent shows in no counter.",
            state_words(run->state), hosts(gaps.untested));
    }
    return std::nullopt;
}

bool is_running(const slurm::JobRun* run) {
    return run != nullptr && run->state == slurm::JobRun::State::Running;
}

std::string so_far(const Attempt& attempt, const Gaps& gaps) {
    std::string text =
        fmt::format("The job is still running, and no fault has been found on {} so far.", hosts(gaps.seen));
    if (!gaps.unseen.empty()) text += fmt::format(" There are no records from {}.", hosts(gaps.unseen));
    if (attempt.mid_job && attempt.mid_job->verdict == Verdict::Ok) {
        text += fmt::format(" Tests of {} passed while it ran, the last at {} UTC.", hosts(attempt.mid_job->nodes),
                            minute_text(attempt.mid_job->last_time));
    }
    return text + " Its counters are summed up when it ends.";
}

// What the counters show that is no finding, and yet may have hurt the job.
std::vector<std::string> signs_in_counters(const Attempt& attempt, const Resends& resends) {
    std::vector<std::string> signs;
    if (resends.many)
        signs.push_back(resends.sentence + " Lost packets, congestion or a peer that died can cause those.");
    if (const std::optional<std::string> congestion = heavy_congestion(attempt)) signs.push_back(*congestion);
    return signs;
}

Judgement judge(const Attempt& attempt, const Records& records, const Gaps& gaps, const slurm::JobRun* run) {
    const Resends resends = Resends::of(attempt);
    std::vector<std::string> signs = signs_in_counters(attempt, resends);
    const auto maybe = [&](const std::string& first) {
        signs.insert(signs.begin(), first);
        return Judgement(Answer::Maybe, join(signs, " "));
    };
    if (const std::optional<Judgement> found = judge_findings(attempt, records))
        return found->first == Answer::Yes ? *found : maybe(found->second);
    bool rose = false;
    for (const auto& [node, changes] : attempt.changes) {
        for (const Change& change : changes) {
            // A restart of the switch gives no finding, since the node is sound, but it still interrupted the job's
            // traffic.
            if (change.counts.count(std::string(flap_counter)) > 0)
                return maybe(fmt::format("The link of {} {} went down during the job.", node, change.port));
            rose = rose || !change.counts.empty();
        }
    }
    if (!signs.empty()) return maybe("No fault was found.");
    if (is_running(run) && !attempt.epilog) return {Answer::Unknown, so_far(attempt, gaps)};

    for (const std::optional<Stage>* stage : {&attempt.prolog, &attempt.epilog, &attempt.after_job}) {
        if (!*stage || (*stage)->verdict < Verdict::Unknown) continue;
        const auto doubt = first_of(*stage, Severity::Unknown);
        return {Answer::Unknown, fmt::format("A check was not completed{}.", doubt ? ": " + doubt->line() : "")};
    }
    if (!gaps.has_ports) return {Answer::Unknown, fmt::format("No RDMA port was checked on {}.", hosts(gaps.seen))};
    if (!gaps.no_epilog.empty()) {
        return {Answer::Unknown, fmt::format("The prolog found no fault, but there is no epilog from {} to say what "
                                             "happened during the job.",
                                             hosts(gaps.no_epilog))};
    }
    if (!gaps.no_counters.empty()) {
        return {Answer::Unknown, fmt::format("No fault was found, but the counters of {} were not followed through the "
                                             "job.",
                                             hosts(gaps.no_counters))};
    }
    if (const std::optional<std::string> missing = shortfall(gaps, run)) return {Answer::Unknown, *missing};
    return {Answer::No, fmt::format("On {}, which is all that the job had, no fault was found and {}.{}",
                                    hosts(gaps.seen), rose ? "no counter passed a limit" : "no error counter rose",
                                    resends.sentence.empty() ? "" : " " + resends.sentence)};
}

std::vector<std::string> caveats(const Attempt& attempt, const Gaps& gaps, bool running) {
    std::vector<std::string> lines;
    const auto add = [&](const std::vector<std::string>& nodes, const char* before, const char* after) {
        if (!nodes.empty()) lines.push_back(fmt::format("{} {}{}.", before, hosts(nodes), after));
    };
    if (!gaps.unseen.empty()) {
        add(gaps.unseen, "The records of", ": none of this attempt were read");
    } else if (gaps.job_size == 0 || gaps.job_size > gaps.seen.size()) {
        add(gaps.seen, "Any node but", ": no other records of this attempt were read");
        add(gaps.named_only, "The records of", ", which a finding names");
    }
    add(gaps.no_prolog, "The start on", ": there is no prolog record");
    if (attempt.prolog && attempt.prolog->level < Level::Pairs && !attempt.after_job)
        lines.emplace_back("Traffic between nodes: the prolog tested a node alone.");
    if (const auto doubt = first_of(attempt.mid_job, Severity::Unknown))
        lines.push_back(fmt::format("One test while the job ran, which was not completed: {}.", doubt->line()));
    // Nothing has run to its end, so there are no counters to miss.
    if (stopped(attempt) || running) return lines;
    add(gaps.no_epilog, "The run on", ": no epilog has run yet, or its record was not read");
    add(gaps.no_counters, "The counters of", ": not every port was sampled both before and after the job");
    add(gaps.no_far_end, "The switch ends of the cables of", ": errors in what a node sends show only there");
    if (!attempt.epilog) return lines;
    const auto is_unmetered = [&](const std::string& node) {
        const auto found = attempt.traffic.find(node);
        return found == attempt.traffic.end() ||
               !any_in(found->second, [](const PortTraffic& port) { return port.sent.has_value(); });
    };
    if (!attempt.is_lone) {
        add(filtered(attempt.epilog->nodes, is_unmetered), "The amount of traffic on",
            ": another job shared the node, or its data counters could not be followed");
    }
    std::vector<std::string> blind;
    for (const Finding& finding : attempt.epilog->findings) {
        if (finding.code == code::counter_saturated.name) blind.push_back(finding.node);
    }
    add(blind, "A counter of", ": it is stuck at its ceiling");
    return lines;
}

}  // namespace

Attempt Attempt::of(unsigned number, const std::vector<const Record*>& records, const slurm::JobRun* run) {
    Attempt attempt{.number = number,
                    .prolog = stage_of(Event::Prolog, records),
                    .mid_job = stage_of(Event::MidJob, records),
                    .health = stage_of(Event::Health, records),
                    .epilog = stage_of(Event::Epilog, records),
                    .after_job = stage_of(Event::AfterJob, records),
                    .follow_up = stage_of(Event::FollowUp, records)};
    for (const Record* record : records) {
        if (record->event == Event::Epilog && !record->changes.empty()) attempt.changes[record->node] = record->changes;
        if (!record->traffic.empty()) attempt.traffic[record->node] = record->traffic;
    }
    const Gaps gaps(records, run == nullptr ? std::vector<std::string>() : slurm::nodes_of(*run));
    const bool is_component = run != nullptr && run->name.kind == slurm::JobName::Kind::Component;
    attempt.is_lone = gaps.job_size == 1 && gaps.seen.size() == 1 && !gaps.met_others && !is_component;
    std::tie(attempt.answer, attempt.reason) = judge(attempt, records, gaps, run);
    attempt.slowness = slowness_of(attempt, gaps.job_size);
    if (!attempt.is_lone) append(attempt.slowness, short_leaf_lines(records, run));
    const bool lacks_epilog = !gaps.no_epilog.empty() && !is_running(run);
    attempt.lacks_records =
        !gaps.unseen.empty() || lacks_epilog || gaps.job_size == 0 || gaps.job_size > gaps.seen.size();
    attempt.not_examined = caveats(attempt, gaps, is_running(run));
    return attempt;
}

}  // namespace ibcheck::report
