#pragma once

#include <set>

#include "ibcheck/fabric/fabric.hpp"

namespace ibcheck::fabric {

// Nodes that have the same compute leaves, one for each rail.
struct Group {
    std::set<size_t> leaves;
    std::vector<std::string> nodes;

    std::vector<std::string> leaf_names(const Fabric& fabric) const;
};

// Every named host is in one. They are in the order of their first nodes.
std::vector<Group> group_nodes(const Fabric& fabric);

}  // namespace ibcheck::fabric
