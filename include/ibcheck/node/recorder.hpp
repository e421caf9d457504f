#pragma once

#include <mutex>
#include <optional>

#include "ibcheck/node/check.hpp"

namespace ibcheck::node {

// Keeps the one record of a check. It is stored before Slurm is asked and completed afterwards, so that neither a
// silent controller nor a kill loses a finding. A watchdog may use it from another thread.
class Recorder {
  public:
    // `draft` says which check this is.
    Recorder(CheckContext context, Record draft) : context_(std::move(context)), draft_(std::move(draft)) {}

    // What `cut_short` would store, from now on.
    void note(const Record& draft);
    // Before Slurm is asked. `carryover` is there when a group has given its verdict.
    void store(const Record& draft, const std::optional<Carryover>& carryover = std::nullopt);
    // Stores the whole record, notes drains and resumes in the state, and logs whatever is not ok.
    Record finish(const Record& record);
    // Finishes with what is known so far, and this finding.
    Record cut_short(const Finding& why);

  private:
    Record stamp(Record record) const;
    Record finish_locked(const Record& unstamped);
    void update_state(const Record& record) const;

    const CheckContext context_;
    std::mutex mutex_;
    Record draft_;
    std::optional<RecordSlot> slot_;
    bool finished_ = false;
};

}  // namespace ibcheck::node
