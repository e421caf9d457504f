// Whether a group could meet, for `ibcheck doctor`.
#pragma once

#include "ibcheck/base/result.hpp"
#include "ibcheck/config/settings.hpp"

namespace ibcheck::group {

// Fails if no port of the range is free on this node.
Status can_listen(const config::PortRange& ports);

// Nobody listens between jobs, so a refused connection also shows that no firewall drops this port. Silence, or "no
// route", is a firewall.
Status can_call(const std::string& host, const config::PortRange& ports, Deadline deadline);

}  // namespace ibcheck::group
