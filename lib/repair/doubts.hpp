#pragma once

#include "ibcheck/node/check.hpp"
#include "ibcheck/rpc/peers.hpp"

namespace ibcheck::repair {

// For a node in service: the faults of its table that the check cannot find alone. A port that is unmended after its
// drain was lifted is added to the findings. A convicted port is tested again, and this gives those that still fail.
OpenFaults look_again(const node::CheckContext& context, rpc::Dialer& dialer, node::CheckResult& checked, bool by_hand);

}  // namespace ibcheck::repair
