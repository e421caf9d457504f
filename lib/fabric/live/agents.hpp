#pragma once

#include "ibcheck/agent/cables.hpp"
#include "ibcheck/fabric/fabric.hpp"

namespace ibcheck::fabric {

using PortsByNode = std::map<std::string, std::vector<agent::CabledPort>>;

// Gives the adapters that were discovered their nodes' names. Where nothing was discovered, as on RoCE, it adds the
// cables that the nodes know.
void add_agents_word(Fabric& fabric, const PortsByNode& nodes);

}  // namespace ibcheck::fabric
