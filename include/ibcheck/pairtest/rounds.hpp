// The rounds and the verdict, over a group that is real in a prolog and simulated in the tests.
#pragma once

#include <set>

#include "ibcheck/pairtest/plan.hpp"

namespace ibcheck::pairtest {

class Group {
  public:
    virtual ~Group() = default;

    virtual const NodeInfos& infos() const = 0;
    // False once a member has stopped answering.
    virtual bool present(size_t member) const = 0;
    // All the pairs at once, each on fresh queue pairs. A port may stand in several.
    virtual Round exchange(const Pairs& pairs) = 0;

    virtual Seconds now() const = 0;
    // False, at once, if that would leave no time for another round.
    virtual bool wait_until(Seconds time) = 0;
};

struct PairReport {
    Findings findings;
    std::vector<unsigned> passed;  // exchanges, for each member
    Measurement speed;             // the medians over ports, at Level::Full
    // The ports that passed with some partner, and those that had trouble and passed with none.
    std::set<PortRef> working, isolated;
};

PairReport test_pairs(Group& group, Level level, uint32_t seed);

}  // namespace ibcheck::pairtest
