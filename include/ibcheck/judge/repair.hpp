// What it takes to call a drained node repaired.
#pragma once

#include "ibcheck/base/result.hpp"
#include "ibcheck/config/settings.hpp"
#include "ibcheck/judge/conviction.hpp"
#include "ibcheck/model/state.hpp"

namespace ibcheck::judge {

// How a node fared against borrowed witnesses.
struct WitnessTest {
    std::vector<std::string> witnesses;  // those that came
    std::vector<std::string> passed;     // its ports that passed with one of them
    unsigned exchanges = 0;
    Seconds load{0};   // 0 unless it was carried for all the time that was asked
    Findings against;  // what speaks against one of its ports
    // These only inform, since other work on a witness can lower them.
    std::vector<LineRate> line_rates;
    Findings slow;
    std::map<std::string, Conviction> convictions;  // of its own ports
    std::string gap;                                // why a port may have met no witness
};

Seconds load_time(const config::Settings& settings);

// A short load is clean on most bad cables too. It proves a repair of link errors only if those came so fast that they
// would show again, or if the link has been down since the drain, as it is when somebody works on the cable.
bool load_can_prove(const State& state, const Finding& cause, Seconds load);

// link.errors and link.flap for each counter that rose between two readings of the ports, however little.
Findings judge_load(const std::vector<Port>& before, const std::vector<Port>& after, const config::Settings& settings);

// For a node that passes its own tests: what has been proved of these faults, or why that is too little.
Result<std::string> judge_repair(const Findings& causes, const std::vector<Port>& ports, const WitnessTest& test);

// Whether the port that the drain names has another cable now. Empty unless its serial number has just been read.
std::string cable_change(const Finding& cause, const std::vector<Port>& ports);

}  // namespace ibcheck::judge
