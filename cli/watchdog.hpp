#pragma once

#include <functional>
#include <future>

#include "ibcheck/base/time.hpp"

namespace ibcheck::cli {

// Calls `on_expiry` on a thread of its own if this object still lives at the deadline.
class Watchdog {
  public:
    Watchdog(Deadline deadline, const std::function<void()>& on_expiry)
        : thread_(std::async(std::launch::async, [deadline, on_expiry, released = released_.get_future()] {
              if (released.wait_until(deadline.at()) == std::future_status::timeout) on_expiry();
          })) {}
    ~Watchdog() { released_.set_value(); }

  private:
    std::promise<void> released_;
    std::future<void> thread_;
};

}  // namespace ibcheck::cli
