// What one check on one node found and did: a line of records.jsonl, and of syslog.
#pragma once

#include <string>
#include <vector>

#include "ibcheck/base/time.hpp"
#include "ibcheck/model/exchange.hpp"
#include "ibcheck/model/finding.hpp"
#include "ibcheck/model/policy.hpp"
#include "ibcheck/model/traffic.hpp"
#include "ibcheck/model/uplinks.hpp"

namespace ibcheck {
inline namespace model {

// Of records, state, evidence and every --json output. Adding a field does not change it.
inline constexpr int format_version = 1;

using JobId = uint32_t;

// Why a node is drained.
struct Evidence {
    int format = format_version;
    WallTime time;
    JobId job = 0;
    Finding finding;
    // MaxDrained in nodes, so that a report can be made on a host that lacks the configuration.
    unsigned cap = 0;
    // The node's other open faults, by Finding::key().
    std::vector<std::string> also;
    // The faults that a person has returned the node with, in the same form. This one may be among them.
    std::vector<std::string> accepted;
    std::string partition;  // of that job, whose settings may be what makes it a fault

    bool is_same(const Evidence& other) const {
        return time == other.time && job == other.job && finding.key() == other.finding.key();
    }
};

template <class Visit>
void fields(Visit& visit, Evidence& evidence) {
    visit("format", evidence.format);
    visit("time", evidence.time);
    visit.sparse("job", evidence.job);
    visit("finding", evidence.finding);
    visit.sparse("cap", evidence.cap);
    visit.sparse("also", evidence.also);
    visit.sparse("accepted", evidence.accepted);
    visit.sparse("partition", evidence.partition);
}

enum class ActionKind { Drain, Resume, Requeue, Fail, Exclude, Signal };
constexpr auto names(ActionKind) {
    return std::array{"drain", "resume", "requeue", "fail", "exclude", "signal"};
}

enum class Outcome {
    Done,
    Already,   // ibcheck had done it before
    Observed,  // Mode forbade it
    Capped,    // MaxDrained or MaxRequeues forbade it
    Foreign,   // somebody else has drained the node
    Waived,    // the policy leaves this be
    Failed,
};
constexpr auto names(Outcome) {
    return std::array{"done", "already", "observed", "capped", "foreign", "waived", "failed"};
}

struct Action {
    ActionKind kind = ActionKind::Drain;
    std::string target;  // a node, a host list or a job
    Outcome outcome = Outcome::Failed;
    std::string detail;

    bool in_effect() const { return outcome == Outcome::Done || outcome == Outcome::Already; }
    bool is_stop() const { return kind == ActionKind::Requeue || kind == ActionKind::Fail; }
    // "n2 is drained", "job 42 would be requeued (Mode=observe)". A headline leaves out the "is".
    std::string sentence(bool headline = false) const;
};
using Actions = std::vector<Action>;

template <class Visit>
void fields(Visit& visit, Action& action) {
    visit("action", action.kind);
    visit("target", action.target);
    visit("outcome", action.outcome);
    visit.sparse("detail", action.detail);
}

// How far the counters at one end of one cable rose during a job. With no counts, they were read and did not rise.
struct Change {
    std::string port;
    End end = End::Host;
    Counts counts;
};

template <class Visit>
void fields(Visit& visit, Change& change) {
    visit("port", change.port);
    visit("end", change.end);
    visit.sparse("counts", change.counts);
}

// A port's cable has a serial number other than the one that the node remembered.
struct NewCable {
    std::string port;
    Cable cable;
    std::string replaced;  // the serial before, if that was known
};

template <class Visit>
void fields(Visit& visit, NewCable& one) {
    visit("port", one.port);
    visit("cable", one.cable);
    visit.sparse("replaced", one.replaced);
}

enum class Event { Prolog, Epilog, Health, Resume, FollowUp, AfterJob, MidJob, Uplinks };
constexpr auto names(Event) {
    return std::array{"prolog", "epilog", "health", "resume", "follow-up", "after-job", "mid-job", "uplinks"};
}

struct Record {
    int format = format_version;
    WallTime time;
    std::string node;
    Event event = Event::Prolog;
    JobId job = 0;
    unsigned attempt = 0;
    Mode mode = Mode::Enforce;
    Level level = Level::Local;
    Verdict verdict = Verdict::Ok;
    Findings findings;
    Actions actions;
    std::vector<Change> changes;
    std::vector<LineRate> line_rates;    // of this node's ports, in the proof of a repair
    std::vector<std::string> addresses;  // of its ports in a group's prolog, as logs give them: "lid 42", or a GID
    unsigned ports = 0;                  // that count
    unsigned exchanges = 0;              // with other nodes, that passed
    unsigned job_size = 0;               // in nodes; only an epilog gives it
    std::vector<PortTraffic> traffic;    // in the epilog of a job on several nodes that had this one to itself
    std::optional<uint32_t> user;        // the job's owner; only a prolog and an epilog give it
    std::vector<NewCable> cables;        // only a health check and a resume read them
    Seconds took{0};
    std::string partition;                // whose settings applied
    std::vector<ShortLeaf> short_leaves;  // of this node, in a job's record
};

template <class Visit>
void fields(Visit& visit, Record& record) {
    visit("format", record.format);
    visit("time", record.time);
    visit("node", record.node);
    visit("event", record.event);
    visit.sparse("job", record.job);
    visit.sparse("attempt", record.attempt);
    visit("mode", record.mode);
    visit("level", record.level);
    visit("verdict", record.verdict);
    visit("findings", record.findings);
    visit.sparse("actions", record.actions);
    visit.sparse("changes", record.changes);
    visit.sparse("line_rates", record.line_rates);
    visit.sparse("addresses", record.addresses);
    visit("ports", record.ports);
    visit.sparse("exchanges", record.exchanges);
    visit.sparse("job_size", record.job_size);
    visit.sparse("traffic", record.traffic);
    visit.sparse("user", record.user);
    visit.sparse("cables", record.cables);
    visit("seconds", record.took);
    visit.sparse("partition", record.partition);
    visit.sparse("short_leaves", record.short_leaves);
}

}  // namespace model
}  // namespace ibcheck
