// What a report says about which part to look at: swaps of cables, adapters and switch ports, and whole switches.
#pragma once

#include "ibcheck/report/write/html.hpp"
#include "problems.hpp"

namespace ibcheck::report {

struct SwitchToLookAt {
    std::string name, guid, text;
};

template <class Visit>
void fields(Visit& visit, SwitchToLookAt& leaf) {
    visit("switch", leaf.name);
    visit.sparse("switch_guid", leaf.guid);
    visit("text", leaf.text);
}

// Empty unless its faults point at the switch.
std::string advice_for(const Problem& problem);
std::vector<SwitchToLookAt> switches_to_look_at(const Report& report);

// Each is a whole section, or empty. The text leaves out a switch that the list of current drains has pointed at.
std::string parts_text(const Report& report, const Terminal& terminal);
Html parts_html(const History& history);

}  // namespace ibcheck::report
