// Calls that may never return, such as those into a hung driver or a file system that has stopped.
#pragma once

#include <atomic>
#include <functional>
#include <future>
#include <memory>
#include <optional>
#include <type_traits>

#include "ibcheck/base/result.hpp"
#include "ibcheck/base/time.hpp"

namespace ibcheck {
inline namespace base {

// What a worker will make of one task.
template <class T>
class Pending {
  public:
    // Waits until the task's deadline. Nothing if the task was late, was dropped or threw.
    std::optional<T> get() {
        if (result_.wait_until(deadline_.at()) != std::future_status::ready) return std::nullopt;
        try {
            return result_.get();
        } catch (const std::future_error&) {
            return std::nullopt;
        }
    }
    // Whether get() would return at once. It waits no longer than `limit`, and the task goes on in any case.
    bool is_ready_by(Deadline limit) const { return result_.wait_until(limit.at()) == std::future_status::ready; }
    // False if the worker was busy with other tasks all that time, so that this one proves nothing.
    bool began() const { return *began_; }

  private:
    friend class Worker;

    Deadline deadline_;
    std::future<T> result_;
    std::shared_ptr<std::atomic<bool>> began_ = std::make_shared<std::atomic<bool>>(false);
};

// Does all the work on one resource, in turn, on a thread that it borrows while it has tasks. Nobody waits for it
// beyond a deadline, so a task must own, or share the ownership of, all that it touches. While it is stuck, new tasks
// fail at once.
class Worker {
  public:
    explicit Worker(std::string name = "");
    Worker(const Worker&) = delete;
    Worker& operator=(const Worker&) = delete;
    ~Worker() { close(); }

    // Waits briefly for the tasks in hand, unless the worker is stuck. It then takes no more.
    void close();

    // Calls `work` until it gives a value, with a growing pause in which other tasks have their turn.
    template <class Work, class T = typename std::invoke_result_t<Work&>::value_type>
    Pending<T> poll(Deadline deadline, Work work) {
        Pending<T> pending;
        auto promise = std::make_shared<std::promise<T>>();
        pending.deadline_ = deadline;
        pending.result_ = promise->get_future();
        post(queue_, deadline, [promise, began = pending.began_, work = std::move(work)]() mutable {
            *began = true;
            std::optional<T> result = work();
            if (result) promise->set_value(std::move(*result));
            return result.has_value();
        });
        return pending;
    }

    template <class Work, class T = std::invoke_result_t<Work&>>
    Pending<T> start(Deadline deadline, Work work) {
        return poll(deadline, [work = std::move(work)]() mutable { return std::optional<T>(std::in_place, work()); });
    }

    // For `work` that returns a Result.
    template <class Work, class T = std::invoke_result_t<Work&>>
    T call(Deadline deadline, Work work) {
        std::optional<T> result = start(deadline, std::move(work)).get();
        return result ? std::move(*result) : T(Error{name_ + ": no answer in time"});
    }

    // The same object, which this worker will destroy when its last user has let go of it.
    template <class T>
    std::shared_ptr<T> own(std::shared_ptr<T> object) const {
        T* const address = object.get();
        return {address, [queue = queue_, object = std::move(object)](T*) mutable {
                    post(queue, std::nullopt, [last = std::move(object)] { return true; });
                }};
    }

    // Whether a task has outlasted its deadline, and has not returned for a second.
    bool stuck() const;

  private:
    struct Queue;

    // `step` returns true when it is done. It is dropped once its deadline has passed.
    static void post(const std::shared_ptr<Queue>& queue, std::optional<Deadline> deadline, std::function<bool()> step);

    std::string name_;
    std::shared_ptr<Queue> queue_;
};

// Once this is true, the process must leave through _exit(), because exit() would pull libraries from under a task.
bool tasks_abandoned();

}  // namespace base
}  // namespace ibcheck
