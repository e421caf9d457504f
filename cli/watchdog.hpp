#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

#include "ibcheck/base/time.hpp"

namespace ibcheck::cli {

// Calls `on_expiry` on a thread of its own if this object still lives at the deadline.
class Watchdog {
  public:
    Watchdog(Deadline deadline, std::function<void()> on_expiry)
        : thread_([this, deadline, on_expiry = std::move(on_expiry)] {
              std::unique_lock lock(mutex_);
              if (!changed_.wait_until(lock, deadline.at(), [this] { return released_; })) on_expiry();
          }) {}
    Watchdog(const Watchdog&) = delete;
    Watchdog& operator=(const Watchdog&) = delete;
    ~Watchdog() {
        {
            const std::lock_guard lock(mutex_);
            released_ = true;
        }
        changed_.notify_one();
        thread_.join();
    }

  private:
    std::mutex mutex_;
    std::condition_variable changed_;
    bool released_ = false;
    std::thread thread_;
};

}  // namespace ibcheck::cli
