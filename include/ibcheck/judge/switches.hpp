#pragma once

#include "ibcheck/model/node_info.hpp"

namespace ibcheck::judge {

// Gives each port whose switch was not measured its declared one, unless the other ports' measurements show that the
// declared name covers more than one switch.
NodeInfos place_on_switches(NodeInfos infos);

}  // namespace ibcheck::judge
