// Judges one attempt of a job by its records.
#include <fmt/core.h>

#include "ibcheck/base/hostlist.hpp"
#include "ibcheck/model/counters.hpp"
#include "ibcheck/report/history/history.hpp"
#include "ibcheck/report/job/job_report.hpp"

namespace ibcheck::report {
namespace {

using Records = std::vector<const Record*>;

bool is_stop(const Action& action) {
    return action.kind == ActionKind::Requeue || action.kind == ActionKind::Fail;
}

std::optional<Stage> stage_of(Event event, const Records& records) {
    Stage stage;
    std::set<std::string> nodes;
    // Both ends record a pair's finding, and every member what was done to the job.
    std::set<std::string> said;
    for (const Record* record : records) {
        if (record->event != event) continue;
        if (nodes.empty()) stage.time = record->time;
        if (nodes.insert(record->node).second) {
            stage.ports += record->ports;
            stage.exchanges += record->exchanges;
        }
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
    std::vector<std::string> seen, no_prolog, no_epilog, no_counters, no_far_end, named_only;
    bool has_ports = false;

    explicit Gaps(const Records& records) {
        std::map<std::string, std::pair<const Record*, const Record*>> nodes;
        for (const Record* record : records) {
            auto& [prolog, epilog] = nodes[record->node];
            (record->event == Event::Prolog ? prolog : epilog) = record;
            has_ports = has_ports || record->ports > 0 || !record->changes.empty();
        }
        for (const auto& [node, both] : nodes) {
            seen.push_back(node);
            if (both.first == nullptr) no_prolog.push_back(node);
            both.second == nullptr ? no_epilog.push_back(node) : add_counters(*both.second);
        }
        for (const Record* record : records) {
            for (const Finding& finding : record->findings) {
                for (const std::string& node : {finding.node, finding.peer}) {
                    if (!node.empty() && nodes.count(node) == 0) named_only.push_back(node);
                }
            }
        }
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

std::string hosts(const std::vector<std::string>& nodes) {
    return shorten(compress_names(nodes), 300);
}

std::optional<Finding> first_of(const std::optional<Stage>& stage, Severity severity) {
    if (!stage) return std::nullopt;
    for (const Finding& finding : stage->findings) {
        if (finding.severity == severity && (severity == Severity::Unknown || bears_on_traffic(finding)))
            return finding;
    }
    return std::nullopt;
}

bool stopped(const Attempt& attempt) {
    // "Already" with a detail is a job that had ended by itself.
    const auto stops = [](const Action& action) {
        return is_stop(action) && action.in_effect() && (action.outcome == Outcome::Done || action.detail.empty());
    };
    return attempt.prolog && any_in(attempt.prolog->actions, stops);
}

std::pair<Answer, std::string> judge(const Attempt& attempt, const Gaps& gaps) {
    const char* found = stopped(attempt) ? "ibcheck stopped the job before it started, for a fault"
                                         : "The prolog found a fault before the job started";
    if (const auto fault = first_of(attempt.prolog, Severity::Fault))
        return {Answer::Yes, fmt::format("{}: {}.", found, fault->line())};
    if (const auto fault = first_of(attempt.epilog, Severity::Fault))
        return {Answer::Yes, fmt::format("The epilog found a fault: {}.", fault->line())};
    // A job is stopped only for a fault, so some other node must have found one.
    if (attempt.prolog && any_in(attempt.prolog->actions, is_stop))
        return {Answer::Yes, fmt::format("{} on a node whose records were not read.", found)};

    for (const std::optional<Stage>* stage : {&attempt.epilog, &attempt.prolog}) {
        if (const auto warning = first_of(*stage, Severity::Warn))
            return {Answer::Maybe, fmt::format("There was a warning, and no fault: {}.", warning->line())};
    }
    bool rose = false;
    for (const auto& [node, changes] : attempt.changes) {
        for (const Change& change : changes) {
            // A restart of the switch gives no finding, since the node is sound, but it still interrupted the job's
            // traffic.
            if (change.counts.count(std::string(flap_counter)) > 0)
                return {Answer::Maybe, fmt::format("The link of {} {} went down during the job.", node, change.port)};
            rose = rose || !change.counts.empty();
        }
    }

    for (const std::optional<Stage>* stage : {&attempt.prolog, &attempt.epilog}) {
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
    return {Answer::No, fmt::format("On {}, no fault was found and {}.", hosts(gaps.seen),
                                    rose ? "no counter passed a limit" : "no error counter rose")};
}

std::vector<std::string> caveats(const Attempt& attempt, const Gaps& gaps) {
    std::vector<std::string> lines{
        fmt::format("Any node but {}: no other records of this attempt were read.", hosts(gaps.seen))};
    const auto add = [&](const std::vector<std::string>& nodes, const char* before, const char* after) {
        if (!nodes.empty()) lines.push_back(fmt::format("{} {}{}.", before, hosts(nodes), after));
    };
    add(gaps.named_only, "The records of", ", which a finding names");
    if (gaps.seen.size() == 1 && gaps.named_only.empty() && attempt.prolog && attempt.prolog->exchanges > 0)
        lines.back() += " The job did have other nodes.";
    add(gaps.no_prolog, "The start on", ": there is no prolog record");
    if (attempt.prolog && attempt.prolog->level < Level::Pairs)
        lines.emplace_back("Traffic between nodes: the prolog tested a node alone.");
    // Nothing ran, so there are no counters to miss.
    if (stopped(attempt)) return lines;
    add(gaps.no_epilog, "The run on", ": no epilog has run yet, or its record was not read");
    add(gaps.no_counters, "The counters of", ": not every port was sampled both before and after the job");
    add(gaps.no_far_end, "The switch ends of the cables of", ": errors in what a node sends show only there");
    std::vector<std::string> blind;
    for (const Finding& finding : attempt.epilog ? attempt.epilog->findings : Findings()) {
        if (finding.code == code::counter_saturated.name) blind.push_back(finding.node);
    }
    add(blind, "A counter of", ": it is stuck at its ceiling");
    return lines;
}

}  // namespace

Attempt Attempt::of(unsigned number, const std::vector<const Record*>& records) {
    Attempt attempt{
        .number = number, .prolog = stage_of(Event::Prolog, records), .epilog = stage_of(Event::Epilog, records)};
    for (const Record* record : records) {
        if (!record->changes.empty()) attempt.changes[record->node] = record->changes;
    }
    const Gaps gaps(records);
    std::tie(attempt.answer, attempt.reason) = judge(attempt, gaps);
    attempt.not_examined = caveats(attempt, gaps);
    return attempt;
}

}  // namespace ibcheck::report
