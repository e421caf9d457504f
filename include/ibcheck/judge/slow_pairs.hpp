#pragma once

#include "ibcheck/model/pair_results.hpp"

namespace ibcheck::judge {

// Each port's best latency and best bandwidth, since a slow partner spoils a figure and nothing improves one.
class Speeds {
  public:
    void add(const Pair& pair, const ExchangeResult& result);
    // pair.slow for each port that is far from the median of those with the same rate.
    std::map<PortRef, Finding> outliers(const NodeInfos& infos) const;

    Measurement median() const;

  private:
    struct Best : Measurement {
        unsigned partners = 0;
    };
    template <class Test>
    Measurement median_where(Test test) const;

    std::map<PortRef, Best> best_;
};

}  // namespace ibcheck::judge
