// What a node knows of its own cables, for `ibcheck fabric`.
#pragma once

#include "ibcheck/node/context.hpp"

namespace ibcheck::agent {

// The answer is a list of CabledPort.
struct CablesRequest {
    static constexpr const char* call = "cables";
};

template <class Visit>
void fields(Visit&, CablesRequest&) {}

struct CabledPort {
    std::string adapter, node_guid, pci;
    int number = 1;
    bool checked = false, up = false, roce = false;
    std::optional<Rate> rate;
    std::optional<Neighbour> neighbour;  // as it was last seen
    std::string subnet_manager, declared_switch;
};

template <class Visit>
void fields(Visit& visit, CabledPort& port) {
    visit("adapter", port.adapter);
    visit("node_guid", port.node_guid);
    visit("pci", port.pci);
    visit("number", port.number);
    visit.sparse("checked", port.checked);
    visit.sparse("up", port.up);
    visit.sparse("roce", port.roce);
    visit.sparse("rate", port.rate);
    visit.sparse("neighbour", port.neighbour);
    visit.sparse("subnet_manager", port.subnet_manager);
    visit.sparse("declared_switch", port.declared_switch);
}

// It stores nothing, and sends nothing to another node or a switch.
std::vector<CabledPort> cables_of(const node::CheckContext& context);

}  // namespace ibcheck::agent
