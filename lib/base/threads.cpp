#include "ibcheck/base/threads.hpp"

#include "ibcheck/base/log.hpp"
#include "ibcheck/base/process.hpp"
#include "pool.hpp"

namespace ibcheck {
inline namespace base {

Threads::~Threads() {
    std::unique_lock lock(mutex_);
    ended_.wait(lock, [this] { return running_ == 0; });
}

bool Threads::start(std::function<void()> work) {
    const std::lock_guard lock(mutex_);
    if (running_ >= most_) return false;
    const std::optional<pthread_t> thread = run_on_pool([this, work = std::move(work)]() mutable { run(work); });
    if (!thread) return false;
    pthread_setname_np(*thread, "ibcheck-check");
    ++running_;
    return true;
}

void Threads::run(std::function<void()>& work) {
    try {
        work();
    } catch (const std::exception& error) {
        log_error(std::string("a check failed: ") + error.what());
    }
    work = nullptr;
    reap_children();
    const std::lock_guard lock(mutex_);
    pthread_setname_np(pthread_self(), pool_thread_name);
    if (--running_ == 0) ended_.notify_all();
}

bool Threads::await_idle(Deadline deadline) const {
    std::unique_lock lock(mutex_);
    return ended_.wait_until(lock, deadline.at(), [this] { return running_ == 0; });
}

}  // namespace base
}  // namespace ibcheck
