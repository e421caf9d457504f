#pragma once

#include "ibcheck/fabric/fabric.hpp"

namespace ibcheck::fabric {

struct Summary {
    size_t switches = 0, hosts = 0, host_cables = 0, switch_cables = 0;

    static Summary of(const Fabric& fabric);
    std::string text() const;
};

}  // namespace ibcheck::fabric
