#pragma once

#include <pthread.h>

#include <functional>
#include <optional>

namespace ibcheck {
inline namespace base {

inline constexpr const char* pool_thread_name = "ibcheck-worker";

// Runs `work` at once, on a thread that is idle or else on a new one, and gives that thread. So the process has as many
// threads as it has had tasks at the same time, and one that is stuck holds up no other. Nothing if it can have no
// more.
std::optional<pthread_t> run_on_pool(std::function<void()> work);

}  // namespace base
}  // namespace ibcheck
