// Trouble by switch and by time. Records come in any order, so the slots widen as the period grows.
#pragma once

#include <unordered_map>

#include "ibcheck/report/history/history.hpp"

namespace ibcheck::report {

class Timeline {
  public:
    static constexpr size_t max_switches = 2048;

    // Makes the period reach this time. Call it before `add`.
    void cover(WallTime time);
    void add(const Finding& finding, WallTime time, const Trouble& trouble);

    std::chrono::seconds slot() const { return slot_; }
    bool overflowed() const { return overflowed_; }
    // The worst first, and last the cables on no known switch. Leaves the timeline empty.
    std::vector<SwitchHistory> take();

  private:
    WallTime slot_of(WallTime time) const { return time - time.time_since_epoch() % slot_; }

    Times period_;
    std::chrono::seconds slot_ = std::chrono::minutes(15);
    std::unordered_map<std::string, SwitchHistory> switches_;
    bool overflowed_ = false;
};

}  // namespace ibcheck::report
