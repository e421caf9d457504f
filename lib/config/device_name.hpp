#pragma once

#include <string>

#include "ibcheck/base/result.hpp"

namespace ibcheck::config {

// Fails, with the right spelling, for a word in Ports= that no RDMA device can be called. Every node would otherwise
// report that port as missing. A site may rename its devices, so only what is plainly something else is refused.
Status check_device_name(const std::string& name);

}  // namespace ibcheck::config
