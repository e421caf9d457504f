#pragma once

#include "ibcheck/node/machine.hpp"
#include "ibcheck/observe/verbs/exchange.hpp"

namespace ibcheck::node {

// Opens a port unless it is open, and runs its loopback. Its adapter's worker polls it.
class PortTest {
  public:
    struct Task {
        Port port;
        std::shared_ptr<const verbs::Endpoint> endpoint;  // null if it is not open
        verbs::LoopbackRun::Plan plan;
        bool asks_dmabuf = false;
    };
    struct Outcome {
        Loopback loopback;
        verbs::ReadyPort ready;  // empty unless the port is fit for pairs
    };

    PortTest(Machine& machine, Task task, Deadline deadline);

    std::optional<Outcome> operator()();

  private:
    void begin();

    const Machine& machine_;
    const Worker& worker_;
    Task task_;
    Deadline deadline_;
    Loopback tried_;
    std::shared_ptr<verbs::LoopbackRun> run_;
};

}  // namespace ibcheck::node
