#pragma once

#include "ibcheck/node/check.hpp"
#include "ibcheck/observe/sysfs/tree.hpp"

namespace ibcheck::node {

// The first step of a check. Whatever does not return within its share of Timeout is given up, and noted in `seen`.
class Observer {
  public:
    explicit Observer(const CheckContext& context) : context_(context) {}

    // Gives a port that should be ACTIVE, and is not, a little time. A spare port costs none.
    void read_ports(const KnownPorts& known);
    // A loopback that fails is tried once more, after the ports have been read again.
    void test(const KnownPorts& known, bool with_loopback);
    // Both ends of each cable. Unless `ask` is set, the far end is only recalled from `caches`.
    void read_counters(std::map<std::string, FabricCache>& caches, bool ask);

    Observation seen;
    verbs::Endpoints endpoints;

  private:
    bool read_sysfs(const char* what, void (*add)(const sysfs::Tree&, Snapshot&));
    void run_loopbacks();

    const CheckContext& context_;
    const Deadline recovery_ = context_.deadline.within(context_.budget.port_recovery);
};

}  // namespace ibcheck::node
