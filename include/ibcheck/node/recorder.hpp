#pragma once

#include <optional>

#include "ibcheck/node/check.hpp"

namespace ibcheck::node {

// Keeps the one record of a check. It is stored before Slurm is asked and completed afterwards, so that neither a
// silent controller nor a kill loses a finding.
class Recorder {
  public:
    explicit Recorder(CheckContext context) : context_(std::move(context)) {}

    // Before Slurm is asked.
    void store(const Record& draft);
    // Takes in what a test with other nodes has shown of `info`'s ports. It writes only what `known` lacks.
    void adopt(const Carryover& carryover, const NodeInfo& info, const State& known) const;
    // The node has been drained with this Reason, or has been given it.
    void note_reason(const std::string& reason) { reason_ = reason; }
    // Stores the whole record, notes drains and resumes in the state, and logs whatever is not ok.
    Record finish(const Record& whole);

    WallTime now() const { return context_.now(); }

  private:
    Record stamp(Record record) const;
    void update_state(const Record& record) const;

    const CheckContext context_;
    std::optional<RecordSlot> slot_;
    std::string reason_;
};

// The whole record as one line of syslog.
void log_record(const Record& record);
// Each finding and each action as a line of the log.
void log_lines_of(const Record& record);

}  // namespace ibcheck::node
