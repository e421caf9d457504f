// A text file for node_exporter's textfile collector.
#pragma once

#include "ibcheck/config/settings.hpp"
#include "ibcheck/model/state.hpp"

namespace ibcheck::node {

// Adds a check to the totals, which live in the state so that they outlive the agent.
void count_check(State& state, const Record& record);

struct OwnHealth {
    bool blind = false;    // the state cannot be kept, so neither error counters nor these totals are followed
    bool mistake = false;  // in the settings
};

std::string metrics_text(const State& state, const Record& last, const config::Settings& settings, OwnHealth health);

}  // namespace ibcheck::node
