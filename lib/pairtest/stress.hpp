#pragma once

#include <map>

#include "ibcheck/pairtest/rounds.hpp"

namespace ibcheck {

// What `full` adds for a group whose pairs all passed: a burst of connections, as at an MPI launch, and latency and
// bandwidth beside the group's median. It only ever warns.
void stress(Group& group, const Pools& pools, Rng& rng, PairReport& report);

// Each port's best latency and best bandwidth, since a slow partner spoils a figure and nothing improves one.
class Speeds {
  public:
    void add(const Pair& pair, const ExchangeResult& result);
    // pair.slow for each port that is far from the median of those with the same rate.
    std::map<PortRef, Finding> outliers(const NodeInfos& infos) const;
    // Adds those, and the medians.
    void add_findings(const NodeInfos& infos, PairReport& report) const;

  private:
    struct Best {
        double microseconds = 0, gbps = 0;
        unsigned partners = 0;
    };
    template <class Test>
    Best median_where(Test test) const;

    std::map<PortRef, Best> best_;
};

}  // namespace ibcheck
