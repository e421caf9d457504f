// Calls that may never return, such as those into a hung driver or to a silent controller.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <type_traits>
#include <vector>

#include "ibcheck/base/result.hpp"
#include "ibcheck/base/time.hpp"

namespace ibcheck {
inline namespace base {

// Runs each task on a thread of its own, and says which ones ended in time and without an exception. The others are
// abandoned and may still be running, so a task must own, or share the ownership of, all that it touches.
std::vector<bool> run_bounded(std::vector<std::function<void()>> tasks, Deadline deadline);

// While this is true, the process must leave through _exit(), because exit() would pull libraries from under a task.
bool tasks_abandoned();

// The results of `work` on all the inputs at once; nothing for those that were late.
template <class Input, class Work, class Output = std::invoke_result_t<Work, const Input&>>
std::vector<std::optional<Output>> map_bounded(const std::vector<Input>& inputs, Deadline deadline, const Work& work) {
    auto slots = std::make_shared<std::vector<std::optional<Output>>>(inputs.size());
    std::vector<std::function<void()>> tasks;
    for (size_t i = 0; i < inputs.size(); ++i) {
        tasks.emplace_back([slots, i, work, input = inputs[i]] { (*slots)[i] = work(input); });
    }
    const std::vector<bool> ended = run_bounded(std::move(tasks), deadline);
    std::vector<std::optional<Output>> outputs(inputs.size());
    for (size_t i = 0; i < inputs.size(); ++i) {
        if (ended[i]) outputs[i] = std::move((*slots)[i]);
    }
    return outputs;
}

template <class Work>
std::optional<std::invoke_result_t<Work>> call_bounded(Deadline deadline, const Work& work) {
    return std::move(map_bounded(std::vector<int>(1), deadline, [work](int) { return work(); }).front());
}

// As `run_bounded` for one task that uses `resource`, such as a path. While an earlier task is stuck on the same
// resource, it fails at once, so that a file system that has stopped is waited for only once.
Status run_on(const std::string& resource, Deadline deadline, std::function<void()> task);

// `work` returns a Result.
template <class Work, class Output = std::invoke_result_t<Work>>
Output call_on(const std::string& resource, Deadline deadline, Work work) {
    auto output = std::make_shared<Output>(Error{});
    const Status ended = run_on(resource, deadline, [output, work = std::move(work)] { *output = work(); });
    if (!ended) return ended.error();
    return std::move(*output);
}

}  // namespace base
}  // namespace ibcheck
