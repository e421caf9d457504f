// The latest actions, whatever the order in which they are read.
#pragma once

#include <unordered_map>

#include "ibcheck/report/history/deduplicator.hpp"
#include "ibcheck/report/history/history.hpp"

namespace ibcheck::report {

class Events {
  public:
    static constexpr size_t max_events = 2000;

    // An action that was noted before is not added, but this account of it may have the better cause: every member
    // of a job records its stop, and few of them the fault.
    void add(Fingerprint key, bool fresh, const Entry& entry);
    uint64_t count() const { return count_; }
    std::vector<Entry> newest_first() const;

  private:
    std::unordered_map<uint64_t, Entry> entries_;
    std::set<std::pair<WallTime, uint64_t>> by_time_;
    uint64_t count_ = 0;
};

}  // namespace ibcheck::report
