#pragma once

#include <limits>
#include <optional>
#include <set>

#include "ibcheck/model/pair_results.hpp"

namespace ibcheck::judge {

// A port beside its partners.
struct RateComparison {
    LineRate own;
    double peers = 0;  // in Gb/s: the line rate of the slowest, so none of them explains a lower one
};

// Each port's best stream in each direction and its best round trip, since a slow partner spoils a figure and nothing
// improves one.
class LineRates {
  public:
    explicit LineRates(const NodeInfos& infos) : infos_(infos) {}

    void add(const Pair& pair, const ExchangeResult& result);
    // The ports that have been measured in both directions.
    std::map<PortRef, LineRate> all() const;
    // Those that are far worse than the median of their rate, whether or not a partner may be the cause.
    std::set<PortRef> lagging() const;
    // pair.slow for those of them that have had two partners.
    Findings findings() const;
    Measurement median() const;
    // Nothing unless it has streamed to and from each of at least two partners.
    std::optional<RateComparison> compare(PortRef port) const;

  private:
    struct Best {
        double sent = 0, received = 0;
        double microseconds = std::numeric_limits<double>::max();
        std::set<PortRef> partners;
    };

    // pair.slow for each port that lags.
    std::map<PortRef, Finding> outliers() const;
    template <class Wanted>
    Measurement median_of_those(const std::map<PortRef, LineRate>& lines, Wanted wanted) const;

    const NodeInfos& infos_;
    std::map<PortRef, Best> best_;
    std::set<std::pair<PortRef, PortRef>> streams_;  // from and to
};

}  // namespace ibcheck::judge
