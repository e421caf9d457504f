// What the nodes' records add up to. The counts cover every record; the lists are bounded, and `notes` says where.
#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <set>

#include "ibcheck/model/record.hpp"
#include "ibcheck/report/history/part_note.hpp"
#include "ibcheck/report/history/period.hpp"
#include "ibcheck/report/read/sources.hpp"

namespace ibcheck::report {

// How often, and from when to when.
struct Times {
    uint64_t count = 0;
    WallTime first, last;

    void add(WallTime time) {
        first = count == 0 ? time : std::min(first, time);
        last = count++ == 0 ? time : std::max(last, time);
    }
};

template <class Visit>
void fields(Visit& visit, Times& times) {
    visit("count", times.count);
    visit.sparse("first", times.first);
    visit.sparse("last", times.last);
}

// Node names up to a limit. The lowest are kept, so the order of the input does not show.
struct NodeSet {
    std::set<std::string> names;
    bool more = false;

    void add(const std::string& name, size_t limit);
    // "n[1-3]" or "n[1-64] and more"
    std::string text() const;
};

template <class Visit>
void fields(Visit& visit, NodeSet& nodes) {
    visit.sparse("nodes", std::vector(nodes.names.begin(), nodes.names.end()));
    visit.sparse("more_nodes", nodes.more);
}

// One action, or all of one kind on one port, told by the latest.
struct Entry {
    Action action;
    Times times;
    JobId job = 0;
    unsigned attempt = 0;
    std::optional<Finding> cause;
    bool mid_job = false;              // it was done to a job that was running
    bool cause_took_node_out = false;  // as an accepted fault does not

    // "n2 drained", "job 42 would be requeued (Mode=observe)"
    std::string headline() const { return action.sentence(true) + (mid_job ? " in mid-run" : ""); }
};

template <class Visit>
void fields(Visit& visit, Entry& entry) {
    fields(visit, entry.action);
    fields(visit, entry.times);
    visit.sparse("job", entry.job);
    visit.sparse("attempt", entry.attempt);
    visit.sparse("finding", entry.cause);
    visit.sparse("mid_job", entry.mid_job);
}

// Actions of one kind and outcome. A fault that is not drained is found again, so there the nodes say more.
struct Total {
    Times times;
    NodeSet nodes;
};

template <class Visit>
void fields(Visit& visit, Total& total) {
    fields(visit, total.times);
    fields(visit, total.nodes);
}

struct Totals {
    Total drains, resumes;
    Total stops;                   // of jobs that had not begun
    Total mid_job_stops, signals;  // for those that had
};

template <class Visit>
void fields(Visit& visit, Totals& totals) {
    visit("drains", totals.drains);
    visit("resumes", totals.resumes);
    visit("stops", totals.stops);
    visit("mid_job_stops", totals.mid_job_stops);
    visit("signals", totals.signals);
}

// A node that was drained more than once.
struct Offender {
    std::string node;
    Times drains;
    Counts codes;
    std::optional<Finding> latest;

    // "drained 3 times (link.flap x2, port.slow)"
    std::string account() const;
};

template <class Visit>
void fields(Visit& visit, Offender& offender) {
    visit("node", offender.node);
    fields(visit, offender.drains);
    visit("codes", offender.codes);
    visit.sparse("finding", offender.latest);
}

// A port that pair findings keep naming, though no single job could prove it at fault.
struct Suspect {
    std::string node, port;
    Cable cable;  // known only if a finding named this end first
    Times named;
    uint64_t broken = 0;  // the rest were flaky
    NodeSet partners;
    std::vector<JobId> jobs;  // the last few

    // As a warning, so that it is shown like any other finding.
    Finding finding() const;
};

template <class Visit>
void fields(Visit& visit, Suspect& suspect) {
    visit("node", suspect.node);
    visit("port", suspect.port);
    visit.sparse("cable", suspect.cable);
    fields(visit, suspect.named);
    visit("broken", suspect.broken);
    visit("flaky", suspect.named.count - suspect.broken);
    visit("partners", std::vector(suspect.partners.names.begin(), suspect.partners.names.end()));
    visit.sparse("more_partners", suspect.partners.more);
    visit("jobs", suspect.jobs);
}

// A cable between switches that was named, and the pairs whose failures led to it, if any did.
struct NamedCable {
    Finding latest;
    std::vector<SwitchPort> ends;
    Times times;
    NodeSet pairs;             // each as "n1 - n2"
    uint64_t more_cables = 0;  // of the second end's switch, that died with this one

    std::string name() const {
        const std::string more = ", and " + std::to_string(more_cables) + " more of that switch";
        return ends.at(0).text() + " <-> " + ends.at(1).text() + (more_cables > 0 ? more : "");
    }
    std::string pairs_text() const {
        return join({pairs.names.begin(), pairs.names.end()}, ", ") + (pairs.more ? " and more" : "");
    }
    std::string cause() const { return pairs.names.empty() ? latest.observed : pairs_text(); }
};

template <class Visit>
void fields(Visit& visit, NamedCable& cable) {
    visit("between", cable.ends);
    visit("finding", cable.latest);
    fields(visit, cable.times);
    visit("pairs", std::vector(cable.pairs.names.begin(), cable.pairs.names.end()));
    visit.sparse("more_pairs", cable.pairs.more);
    visit.sparse("more_cables", cable.more_cables);
}

enum class Course { Unknown, Falling, Steady, Rising };
constexpr auto names(Course) {
    return std::array{"unknown", "falling", "steady", "rising"};
}

// One kind of evidence against a link: a counter at one end, a finding's code, or "drains".
struct Symptom {
    std::string name;
    bool is_counter = false;
    End end = End::Host;
    uint64_t amount = 0;  // within `days` of the latest record
    int days = 0;
    WallTime last;
    std::optional<double> usual;  // the median of its peers, if there are enough of them
    // Against its own past.
    Course course = Course::Unknown;
    uint64_t lately = 0, before = 0;
    std::chrono::seconds lately_span{0}, before_span{0};

    // "symbol_error +420 in 14d (peers: 0), rising: 400 in the last 7d, 20 in the 21d before"
    std::string text() const;
};

template <class Visit>
void fields(Visit& visit, Symptom& symptom) {
    visit("name", symptom.name);
    if (symptom.is_counter) visit("end", symptom.end);
    visit("count", symptom.amount);
    visit("days", symptom.days);
    visit("last", symptom.last);
    visit.sparse("peers", symptom.usual);
    visit("course", symptom.course);
    visit("text", symptom.text());
}

// A link in the ranking of those most likely to fail next.
struct AtRisk {
    static constexpr const char* caveat =
        "This is a ranking, not a probability: links that stand out from their peers are ordered by how often they "
        "fell, then by their count of errors, then of warnings.";

    size_t rank = 0;
    std::string node, port;
    Cable cable;                                // known only from a finding
    std::vector<Symptom> symptoms;              // in the order in which they rank it; never empty
    std::optional<WallTime> drained, returned;  // the last time
    bool clean = false;                         // it is listed only for its earlier drains

    // A line for each symptom, and one on its last drain.
    std::vector<std::string> evidence() const;
};

template <class Visit>
void fields(Visit& visit, AtRisk& link) {
    visit("rank", link.rank);
    visit("node", link.node);
    visit("port", link.port);
    visit.sparse("cable", link.cable);
    visit("evidence", link.symptoms);
    visit.sparse("drained", link.drained);
    visit.sparse("returned", link.returned);
}

// One reason why checks gave no verdict.
struct Doubt {
    Finding latest;
    Times times;
    NodeSet nodes;
};

template <class Visit>
void fields(Visit& visit, Doubt& doubt) {
    visit("finding", doubt.latest);
    fields(visit, doubt.times);
    fields(visit, doubt.nodes);
}

struct Trouble {
    uint64_t drains = 0, faults = 0, warnings = 0;

    Trouble& operator+=(const Trouble& other);
    // "2 drains, 5 faults"
    std::string text() const;
};

template <class Visit>
void fields(Visit& visit, Trouble& trouble) {
    visit("drains", trouble.drains);
    visit("faults", trouble.faults);
    visit("warnings", trouble.warnings);
}

// What went wrong on the cables of one switch. With no name, on those whose far end is not known.
struct SwitchHistory {
    std::string name, guid;
    Trouble total;
    NodeSet nodes;
    std::vector<std::pair<WallTime, Trouble>> slots;  // in order of their start; each is History::slot long
    std::vector<Entry> cables;                        // drains, made or not
};

template <class Visit>
void fields(Visit& visit, SwitchHistory& leaf) {
    visit("switch", leaf.name);
    visit.sparse("switch_guid", leaf.guid);
    fields(visit, leaf.total);
    fields(visit, leaf.nodes);
    std::map<std::string, Trouble> timeline;
    for (const auto& [start, trouble] : leaf.slots) timeline[iso_time(start)] = trouble;
    visit("timeline", timeline);
    visit("cables", leaf.cables);
}

struct History {
    Period period;
    Intake intake;
    uint64_t duplicates = 0, earlier = 0, later = 0;  // records

    Times checks;
    uint64_t nodes = 0;
    Counts verdicts;
    Counts findings;  // by code, warnings and worse
    Totals done, observed, capped, failed;

    std::vector<Entry> events;    // newest first
    std::vector<Entry> withheld;  // drains and resumes that were called for and not made
    std::vector<Offender> offenders;
    std::vector<Suspect> suspects;
    size_t offender_count = 0, suspect_count = 0;  // before the lists were cut
    std::vector<NamedCable> cables;                // the most often named first
    std::vector<AtRisk> trends;
    size_t trend_count = 0;  // before the list was cut
    std::vector<PartNote> parts;
    std::vector<Doubt> doubts;
    std::vector<SwitchHistory> switches;
    std::chrono::seconds slot{0};
    std::vector<std::string> notes;

    bool cap_reached() const { return capped.drains.times.count > 0; }
    // The counts, as a label and a sentence each.
    std::vector<std::pair<std::string, std::string>> summary() const;
    // Without those on nodes that gave none, with which a report opens.
    std::vector<std::string> notes_on_records() const;
};

template <class Visit>
void fields(Visit& visit, History& history) {
    visit.sparse("since", history.period.since);
    visit.sparse("until", history.period.until);
    visit("input", history.intake);
    visit("duplicates", history.duplicates);
    visit("earlier", history.earlier);
    visit("later", history.later);
    visit("checks", history.checks);
    visit("nodes", history.nodes);
    visit("verdicts", history.verdicts);
    visit("findings", history.findings);
    visit("done", history.done);
    visit("observed", history.observed);
    visit("capped", history.capped);
    visit("failed", history.failed);
    visit("cap_reached", history.cap_reached());
    visit("events", history.events);
    visit("withheld", history.withheld);
    visit("offenders", history.offenders);
    visit("suspects", history.suspects);
    visit("offender_count", history.offender_count);
    visit("suspect_count", history.suspect_count);
    visit("switch_cables", history.cables);
    visit("trends", history.trends);
    visit("trend_count", history.trend_count);
    visit("parts", history.parts);
    visit("unknown", history.doubts);
    visit("switches", history.switches);
    visit("slot_seconds", history.slot.count());
    visit("notes", history.notes);
}

// Shortens a record's text, since a bound on entries is a bound on memory only if their text has one too.
void clip(Record& record);

// Whether a finding could have hurt traffic. A warning about versions or about a full counter could not.
bool bears_on_traffic(const Finding& finding);
// Such a finding has the name of the node that watched the leaf, and says nothing of that node.
bool is_of_uplink(const Finding& finding);

// "2026-03-02 10:00", in UTC.
std::string minute_text(WallTime time);

}  // namespace ibcheck::report
