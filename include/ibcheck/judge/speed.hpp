#pragma once

#include "ibcheck/model/pair_results.hpp"

namespace ibcheck {

// Each port's best latency and best bandwidth, since a slow partner spoils a figure and nothing improves one.
class Speeds {
  public:
    void add(const Pair& pair, const ExchangeResult& result);
    // pair.slow for each port that is far from the median of those with the same rate.
    std::map<PortRef, Finding> outliers(const NodeInfos& infos) const;

    struct Best {
        double microseconds = 0, gbps = 0;
        unsigned partners = 0;
    };
    Best median() const;

  private:
    template <class Test>
    Best median_where(Test test) const;

    std::map<PortRef, Best> best_;
};

}  // namespace ibcheck
