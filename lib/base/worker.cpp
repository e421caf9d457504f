#include "ibcheck/base/worker.hpp"

#include <condition_variable>
#include <map>
#include <mutex>
#include <utility>

#include "pool.hpp"

namespace ibcheck {
inline namespace base {
namespace {

using namespace std::chrono_literals;

// A shorter stall is an honest call that is slow, and later tasks wait for it.
constexpr Seconds least_stall{1};
// What is still open after this is left to the kernel.
constexpr Seconds closing_limit{2};

std::atomic<bool> abandoned{false};

}  // namespace

struct Worker::Queue {
    struct Task {
        std::optional<Deadline> deadline;
        std::function<bool()> step;
        Seconds pause = 20us;

        // True when it is over, however it ended.
        bool advance() const {
            try {
                return (deadline && deadline->passed()) || step();
            } catch (const std::exception&) {
                return true;
            }
        }
    };

    std::mutex mutex;
    std::condition_variable changed;
    std::multimap<Deadline::Clock::time_point, Task> tasks;  // by when each is due
    bool has_thread = false;                                 // only while it has tasks
    bool closing = false;
    // Of the task that is running.
    std::optional<Deadline> stalls_at, deadline;

    bool overdue() const { return deadline && deadline->passed(); }
    bool stuck() const { return stalls_at && stalls_at->passed() && (!deadline || overdue()); }

    void run() {
        std::unique_lock lock(mutex);
        while (!tasks.empty()) {
            if (const auto due = tasks.begin()->first; due > Deadline::Clock::now()) {
                changed.wait_until(lock, due);
            } else {
                run_first(lock);
            }
        }
        has_thread = false;
        changed.notify_all();
    }

    void run_first(std::unique_lock<std::mutex>& lock) {
        Task task = std::move(tasks.extract(tasks.begin()).mapped());
        stalls_at = Deadline::in(least_stall);
        deadline = task.deadline;
        lock.unlock();
        // Destroying what a task holds can block too, and can post another task.
        if (task.advance()) task.step = nullptr;
        lock.lock();
        stalls_at = deadline = std::nullopt;
        if (!task.step) return;
        const Deadline next = Deadline::in(task.pause);
        task.pause = std::min<Seconds>(task.pause * 2, 10ms);
        tasks.emplace(next.at(), std::move(task));
    }
};

Worker::Worker(std::string name) : name_(std::move(name)), queue_(std::make_shared<Queue>()) {}

void Worker::close() {
    std::unique_lock lock(queue_->mutex);
    if (std::exchange(queue_->closing, true)) return;
    const Deadline limit = Deadline::in(queue_->overdue() || queue_->stuck() ? Seconds(0) : closing_limit);
    if (!queue_->changed.wait_until(lock, limit.at(), [this] { return !queue_->has_thread; })) abandoned = true;
}

void Worker::post(const std::shared_ptr<Queue>& queue, std::optional<Deadline> deadline, std::function<bool()> step) {
    std::unique_lock lock(queue->mutex);
    if (deadline && queue->stuck()) return;
    if (!queue->has_thread && !queue->closing) queue->has_thread = run_on_pool([queue] { queue->run(); }).has_value();
    if (!queue->has_thread) return;  // the task counts as late
    queue->tasks.emplace(Deadline::Clock::now(), Queue::Task{deadline, std::move(step)});
    lock.unlock();
    queue->changed.notify_all();
}

bool Worker::stuck() const {
    const std::lock_guard lock(queue_->mutex);
    return queue_->stuck();
}

bool tasks_abandoned() {
    return abandoned;
}

}  // namespace base
}  // namespace ibcheck
