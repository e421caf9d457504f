// What a node remembers of the line rates that it has measured while it was idle.
#pragma once

#include <map>
#include <string>

#include "ibcheck/base/time.hpp"

namespace ibcheck {
inline namespace model {

struct PastRate {
    std::string link;           // the port's GUID and its link's rate, for which alone the rest holds
    double best = 0, last = 0;  // in Gb/s
    unsigned slow_runs = 0;     // in a row. Once the port has been named, this stands until it is mended.
};

template <class Visit>
void fields(Visit& visit, PastRate& past) {
    visit("link", past.link);
    visit("best_gbps", past.best);
    visit("last_gbps", past.last);
    visit.sparse("slow_runs", past.slow_runs);
}

struct PastRates {
    WallTime last_turn;                     // when the node last measured, or found that it had nothing to measure
    std::map<std::string, PastRate> ports;  // by PCI address and number
    unsigned vain_tries = 0;                // since that turn, for want of partners
};

template <class Visit>
void fields(Visit& visit, PastRates& past) {
    visit("last_turn", past.last_turn);
    visit.sparse("ports", past.ports);
    visit.sparse("vain_tries", past.vain_tries);
}

}  // namespace model
}  // namespace ibcheck
