// A failed pair names two ports and proves nothing. The port that is common to many of them is the one to look at.
#pragma once

#include <unordered_map>

#include "ibcheck/report/history/history.hpp"

namespace ibcheck::report {

class Suspects {
  public:
    static constexpr size_t max_ports = 65536;

    // Each finding once. Those of other codes are ignored.
    void add(const Finding& finding, const Record& record);
    // A port that was drained after it was last named has been convicted.
    void drop_convicted(const Finding& finding, WallTime drained);
    // The `limit` most often named, and how many there are.
    std::pair<std::vector<Suspect>, size_t> ranked(size_t limit) const;
    bool overflowed() const { return overflowed_; }

  private:
    struct Named {
        std::string node, port;
        Cable cable;
        WallTime cable_seen;
        Times times;
        uint64_t broken = 0;
        std::vector<std::pair<JobId, unsigned>> attempts;  // the highest few, in order
        std::vector<const Named*> partners;
        bool more_partners = false, convicted = false;

        void meet(const Named& partner);
        bool stands_out() const;
    };
    Named* name(const std::string& node, const std::string& port, const Finding& finding, const Record& record);

    std::unordered_map<uint64_t, Named> ports_;  // by fingerprint
    bool overflowed_ = false;
};

}  // namespace ibcheck::report
