// One node, live or captured, by all the rules that need no other node.
#pragma once

#include "ibcheck/config/settings.hpp"
#include "ibcheck/model/check_kind.hpp"
#include "ibcheck/model/snapshot.hpp"
#include "ibcheck/model/state.hpp"

namespace ibcheck::judge {

struct Judgement {
    Findings findings;  // on ports, stack and loopback
    bool passed = false;

    // The rest is filled in by `judge_counters_of`.
    Findings counter_findings;
    std::vector<Change> changes;
    CounterHistory history;
    std::vector<std::string> fallen;  // the ports whose link fell since the counters were last judged
};

// The findings of both are graded by the site's settings.
Judgement judge_node(const Observation& seen, const CheckRule& rule, const KnownPorts& known,
                     const config::Settings& settings);
// Adds the snapshot's samples to the history. Only a check that can save the result may use it.
Judgement judge_counters_of(Judgement judgement, CounterHistory history, const Snapshot& snapshot,
                            const CheckRequest& request, const config::Settings& settings);

// Nothing if it passed.
std::optional<Finding> judge_loopback(const Loopback& loopback);
// Whether it would be loopback.failed, had it failed before.
bool has_failed(Loopback loopback);

}  // namespace ibcheck::judge
