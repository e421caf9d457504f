#pragma once

#include "ibcheck/report/history/history.hpp"

namespace ibcheck::report {

// Gathers the findings on cables between switches. Each side may have named it, and with or without its far end.
class NamedCables {
  public:
    static constexpr size_t max_cables = 1000;

    void add(const Finding& finding, WallTime time);
    std::vector<NamedCable> ranked() const;
    bool overflowed() const { return overflowed_; }

  private:
    std::map<std::pair<std::string, int>, NamedCable> by_near_end_;
    bool overflowed_ = false;
};

}  // namespace ibcheck::report
