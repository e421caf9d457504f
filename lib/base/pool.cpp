#include "pool.hpp"

#include <condition_variable>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "ibcheck/base/lists.hpp"

namespace ibcheck {
inline namespace base {
namespace {

constexpr std::chrono::minutes idle_lifetime(1);

class Pool {
  public:
    // Never destroyed, because its threads outlive main(). The child of a fork has none of them.
    static Pool& of_process() {
        static Pool* pool = [] {
            pthread_atfork(nullptr, nullptr, [] { pool = new Pool; });
            return new Pool;
        }();
        return *pool;
    }

    std::optional<pthread_t> run(std::function<void()> work) {
        const std::lock_guard lock(mutex_);
        if (!idle_.empty()) {
            Idle& idle = *idle_.back();
            idle_.pop_back();
            idle.work = std::move(work);
            idle.called.notify_one();
            return idle.thread;
        }
        try {
            std::thread thread(&Pool::serve, this, std::move(work));
            const pthread_t handle = thread.native_handle();
            pthread_setname_np(handle, pool_thread_name);
            thread.detach();
            return handle;
        } catch (const std::system_error&) {
            return std::nullopt;
        }
    }

  private:
    struct Idle {
        pthread_t thread;
        std::condition_variable called;
        std::function<void()> work;
    };

    void serve(std::function<void()> first) {
        Idle self{pthread_self(), {}, std::exchange(first, nullptr)};
        while (self.work) {
            std::exchange(self.work, nullptr)();
            std::unique_lock lock(mutex_);
            idle_.push_back(&self);
            if (!self.called.wait_for(lock, idle_lifetime, [&] { return self.work != nullptr; }))
                erase_where(idle_, [&](const Idle* one) { return one == &self; });
        }
    }

    std::mutex mutex_;
    std::vector<Idle*> idle_;  // the last is taken first, so that those beyond the usual need come to their end
};

}  // namespace

std::optional<pthread_t> run_on_pool(std::function<void()> work) {
    return Pool::of_process().run(std::move(work));
}

}  // namespace base
}  // namespace ibcheck
