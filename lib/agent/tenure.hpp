#pragma once

#include <poll.h>

#include "ibcheck/base/file.hpp"

namespace ibcheck::agent {

// Which process is the node's agent, and for how long.
//
// The plugin keeps a FIFO open in slurmd, the lifeline. An agent that finds it open is tied to slurmd, and sees it
// close however slurmd ends. The agent holds a lock for its life, and a second one while it is tied. Both go with the
// process.
class Tenure {
  public:
    explicit Tenure(std::string folder);

    bool tied() const { return static_cast<bool>(lifeline_); }
    pollfd lifeline() const { return {lifeline_.get(), 0, 0}; }
    // When slurmd has gone. A successor then waits for this agent to end.
    void untie();

    // False if another agent serves, and should go on. One that is not tied gives way to one that is.
    Result<bool> take();

  private:
    std::string folder_;
    Descriptor lifeline_, locks_;
};

}  // namespace ibcheck::agent
