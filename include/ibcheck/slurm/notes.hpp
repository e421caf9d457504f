// What ibcheck writes into Slurm: a node's Reason and Comment, and a job's AdminComment. Each starts with "ibcheck: ",
// which is how it knows its own.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ibcheck/model/record.hpp"

namespace ibcheck {

bool is_ours(std::string_view text);
bool drained_by_us(const NodeStatus& node);

// Why a node is drained.
struct Evidence {
    int format = format_version;
    WallTime time;
    JobId job = 0;
    Finding finding;
    // MaxDrained in nodes, so that a report can be made on a host that lacks the configuration.
    unsigned cap = 0;
};

template <class Visit>
void fields(Visit& visit, Evidence& evidence) {
    visit("format", evidence.format);
    visit("time", evidence.time);
    visit.sparse("job", evidence.job);
    visit("finding", evidence.finding);
    visit.sparse("cap", evidence.cap);
}

// One line of at most 200 bytes.
std::string drain_reason(const Evidence& evidence);
// At most 1 KiB.
std::string node_comment(Evidence evidence);
std::optional<Evidence> parse_node_comment(std::string_view comment);
// From the Comment where it goes with the Reason; otherwise as much as the Reason says.
Evidence evidence_of(const NodeStatus& node);

struct JobNote {
    // How often ibcheck has stopped the job, and the restart count of the last attempt that it stopped.
    unsigned stops = 0, attempt = 0;
    std::vector<std::string> lines;
    // The part of the job's exclude list that ibcheck added, as a host list.
    std::string excluded;

    // Repeats are dropped, and then the oldest lines, to stay within 1 KiB.
    std::string text() const;
    // Nothing if the comment is somebody else's. An empty comment is an empty note.
    static std::optional<JobNote> parse(std::string_view comment);
};

}  // namespace ibcheck
