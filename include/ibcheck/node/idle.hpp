// What a node's own files show of whether it is in use. Whatever cannot be read counts as use.
#pragma once

#include "ibcheck/node/context.hpp"

namespace ibcheck::node {

// Whether a step of any job runs here, also of one that the agent has never heard of.
bool may_run_a_step(const CheckContext& context);

// Watches the ports for half a second. It fails if any carries traffic, since ports share their way to memory.
// It also fails for a virtual function, whose counters show only its own part of the link's traffic.
Status check_ports_are_quiet(const CheckContext& context);

}  // namespace ibcheck::node
