// What a node tells a neighbour that has found a fault, and asks whether it is alone with it.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace ibcheck {
inline namespace model {

struct PortSigns {
    std::string name;
    std::string leaf, declared_leaf;
    uint64_t falls = 0;  // of its link, as far back as the history of its counters goes
    bool fell_lately = false;
    bool roce = false;
};

template <class Visit>
void fields(Visit& visit, PortSigns& port) {
    visit("name", port.name);
    visit.sparse("leaf", port.leaf);
    visit.sparse("declared_leaf", port.declared_leaf);
    visit.sparse("falls", port.falls);
    visit.sparse("fell_lately", port.fell_lately);
    visit.sparse("roce", port.roce);
}

struct Signs {
    std::string node;
    std::vector<PortSigns> ports;          // that can have a fault
    std::vector<std::string> now, lately;  // its faults, by Finding::key()
    bool undecided = false;                // it is up, but it or its check took too long
};

template <class Visit>
void fields(Visit& visit, Signs& signs) {
    visit.sparse("ports", signs.ports);
    visit.sparse("now", signs.now);
    visit.sparse("lately", signs.lately);
    visit.sparse("undecided", signs.undecided);
}

}  // namespace model
}  // namespace ibcheck
