#pragma once

#include "ibcheck/rpc/peers.hpp"

namespace ibcheck::repair {

struct HealthRequest {
    static constexpr const char* call = "health";

    bool periodic = false;  // a timer started it, and not a person
    Seconds patience{0};    // how long a fault that may pass by itself must have lasted
};

template <class Visit>
void fields(Visit& visit, HealthRequest& request) {
    visit.sparse("periodic", request.periodic);
}

// Tests the node, asserts again a fault that still stands, returns a node whose repair is proven, and watches the
// uplinks. It makes no RPC for a node that passes, whose counters are quiet, and that is known to be in service.
Record run_health(node::CheckContext context, rpc::Dialer& dialer, const HealthRequest& request);

}  // namespace ibcheck::repair
