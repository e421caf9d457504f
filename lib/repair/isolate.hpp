#pragma once

#include "ibcheck/judge/repair.hpp"
#include "ibcheck/node/check.hpp"
#include "ibcheck/rpc/peers.hpp"

namespace ibcheck::repair {

struct Isolation {
    judge::WitnessTest test;
    std::optional<OpenFault> conviction;
};

// Tests one port of this node against its fabric, and opens or closes its conviction. `peer` has failed against it.
Isolation isolate(const node::CheckContext& context, rpc::Dialer& dialer, const node::CheckResult& checked,
                  const std::string& port, JobId job, const std::string& peer = "");

}  // namespace ibcheck::repair
