#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>

#include "ibcheck/base/time.hpp"

namespace ibcheck {
inline namespace base {

// Threads that nobody joins. At work they are named ibcheck-check, so `ps -T` shows what an agent has in hand.
class Threads {
  public:
    explicit Threads(size_t most) : most_(most) {}
    Threads(const Threads&) = delete;
    Threads& operator=(const Threads&) = delete;
    // Waits for all of them.
    ~Threads();

    // False if too many are running. An exception that ends one is logged.
    bool start(std::function<void()> work);
    bool await_idle(Deadline deadline) const;

  private:
    void run(std::function<void()>& work);

    const size_t most_;
    mutable std::mutex mutex_;
    mutable std::condition_variable ended_;
    size_t running_ = 0;
};

}  // namespace base
}  // namespace ibcheck
