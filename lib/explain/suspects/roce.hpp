// RoCE fails for other reasons than InfiniBand, and has no subnet manager to ask.
#pragma once

#include <set>

#include "ibcheck/explain/event.hpp"

namespace ibcheck::explain {

// What the logs show of the link layers of their devices.
class LinkLayers {
  public:
    void learn(const Event& event);
    // Many InfiniBand hosts also have Ethernet ports. Where the logs show both, only the event's own device decides.
    bool is_roce(const Event& event) const;

  private:
    // By device, and under the empty name for any.
    std::set<std::string> roce_, infiniband_;
};

struct RoceAdvice {
    const Cause* cause;
    std::string_view meaning, next;  // the first replaces the cause's own, and the second follows it
};
// Null for a cause that RoCE does not change.
const RoceAdvice* roce_advice(const Cause& cause);

}  // namespace ibcheck::explain
