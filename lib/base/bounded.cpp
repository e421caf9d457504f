#include "ibcheck/base/bounded.hpp"

#include <atomic>
#include <condition_variable>
#include <map>
#include <mutex>
#include <system_error>
#include <thread>

namespace ibcheck {
inline namespace base {
namespace {

std::atomic<bool> abandoned{false};

struct Progress {
    std::mutex mutex;
    std::condition_variable changed;
    std::vector<bool> succeeded;
    size_t ended = 0;
};

bool attempt(const std::function<void()>& task) {
    try {
        task();
        return true;
    } catch (const std::exception&) {
        return false;
    }
}

}  // namespace

std::vector<bool> run_bounded(std::vector<std::function<void()>> tasks, Deadline deadline) {
    auto progress = std::make_shared<Progress>();
    progress->succeeded.resize(tasks.size());
    std::vector<std::thread> threads;
    threads.reserve(tasks.size());
    try {
        for (size_t i = 0; i < tasks.size(); ++i) {
            threads.emplace_back([progress, i, task = std::move(tasks[i])] {
                const bool succeeded = attempt(task);
                const std::lock_guard lock(progress->mutex);
                progress->succeeded[i] = succeeded;
                ++progress->ended;
                progress->changed.notify_one();
            });
        }
    } catch (const std::system_error&) {
        // Out of threads: the tasks that did not start count as late.
    }
    std::unique_lock lock(progress->mutex);
    const bool all =
        progress->changed.wait_until(lock, deadline.at(), [&] { return progress->ended == threads.size(); });
    std::vector<bool> succeeded = progress->succeeded;
    lock.unlock();
    if (!all) abandoned = true;
    for (std::thread& thread : threads) all ? thread.join() : thread.detach();
    return succeeded;
}

Status run_on(const std::string& resource, Deadline deadline, std::function<void()> task) {
    // Never destroyed, because an abandoned task may outlive main().
    static auto& mutex = *new std::mutex;
    static auto& abandoned_on = *new std::map<std::string, std::weak_ptr<std::function<void()>>>;
    const Error stuck{resource + ": no answer in time"};
    {
        const std::lock_guard lock(mutex);
        if (!abandoned_on[resource].expired()) return stuck;
    }
    // Only the task's thread keeps this alive, so it expires when the task ends.
    auto running = std::make_shared<std::function<void()>>(std::move(task));
    const std::weak_ptr<std::function<void()>> watched = running;
    std::vector<std::function<void()>> tasks;
    tasks.emplace_back([running = std::move(running)] { (*running)(); });
    if (run_bounded(std::move(tasks), deadline).front()) return {};
    const std::lock_guard lock(mutex);
    abandoned_on[resource] = watched;
    return stuck;
}

bool tasks_abandoned() {
    return abandoned;
}

}  // namespace base
}  // namespace ibcheck
