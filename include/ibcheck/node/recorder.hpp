#pragma once

#include <optional>

#include "ibcheck/node/check.hpp"

namespace ibcheck::node {

// Keeps the one record of a check. It is stored before Slurm is asked and completed afterwards, so that neither a
// silent controller nor a kill loses a finding.
class Recorder {
  public:
    explicit Recorder(CheckContext context) : context_(std::move(context)) {}

    // Before Slurm is asked. `carryover` is there when a group has given its verdict.
    void store(const Record& draft, const std::optional<Carryover>& carryover = std::nullopt);
    // Stores the whole record, notes drains and resumes in the state, and logs whatever is not ok.
    Record finish(const Record& whole);

    WallTime now() const { return context_.now(); }

  private:
    Record stamp(Record record) const;
    void update_state(const Record& record) const;

    const CheckContext context_;
    std::optional<RecordSlot> slot_;
};

// Each finding and each action as a line of the log.
void log_lines_of(const Record& record);

}  // namespace ibcheck::node
