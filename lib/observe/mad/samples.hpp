#pragma once

#include "ibcheck/observe/mad/agent.hpp"

namespace ibcheck::mad {

bool advertises_wide_errors(const Reply& class_port_info);

// PortCountersExtended if `wide`, else PortCounters, under the names that sysfs uses.
Counts read_counts(const Reply& reply, bool wide);

}  // namespace ibcheck::mad
