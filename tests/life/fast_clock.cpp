// In this program the monotonic clock runs several times as fast, and every wait is that much shorter. A dead port then
// fails in a fraction of a second. To the agents the processors seem slower, which only makes their work harder.
#include <dlfcn.h>
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cstdarg>
#include <cstdint>
#include <ctime>

namespace {

constexpr int64_t speed = 8;
constexpr int64_t billion = 1'000'000'000;

template <class Function>
Function* real(const char* name) {
    return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

timespec from_nanoseconds(int64_t count) {
    return {count / billion, count % billion};
}

timespec slowed(const timespec& time) {
    return from_nanoseconds((time.tv_sec * billion + time.tv_nsec) / speed + 1);
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

int clock_gettime(clockid_t clock, timespec* time) noexcept {
    static auto* const next = real<int(clockid_t, timespec*)>("clock_gettime");
    const int result = next(clock, time);
    if (clock == CLOCK_MONOTONIC) *time = from_nanoseconds((time->tv_sec * billion + time->tv_nsec) * speed);
    return result;
}

int nanosleep(const timespec* span, timespec*) {
    const timespec shorter = slowed(*span);
    while (clock_nanosleep(CLOCK_MONOTONIC, 0, &shorter, nullptr) != 0) continue;
    return 0;
}

int poll(pollfd* entries, nfds_t count, int milliseconds) {
    const timespec span = from_nanoseconds(int64_t{milliseconds} * 1'000'000 / speed);
    return ppoll(entries, count, milliseconds < 0 ? nullptr : &span, nullptr);
}

int pthread_cond_clockwait(pthread_cond_t* condition, pthread_mutex_t* mutex, clockid_t clock, const timespec* until) {
    static auto* const next =
        real<int(pthread_cond_t*, pthread_mutex_t*, clockid_t, const timespec*)>("pthread_cond_clockwait");
    const timespec sooner = clock == CLOCK_MONOTONIC ? slowed(*until) : *until;
    return next(condition, mutex, clock, &sooner);
}

// This is how libstdc++ waits for a future.
long syscall(long number, ...) noexcept {  // NOLINT(cert-dcl50-cpp)
    static auto* const next = real<long(long, ...)>("syscall");
    std::array<long, 6> words{};
    va_list arguments;
    va_start(arguments, number);
    for (long& word : words) word = va_arg(arguments, long);
    va_end(arguments);
    timespec sooner{};
    if (number == SYS_futex && static_cast<int>(words[1]) == FUTEX_WAIT_BITSET && words[3] != 0) {
        sooner = slowed(*reinterpret_cast<const timespec*>(words[3]));  // NOLINT(performance-no-int-to-ptr)
        words[3] = reinterpret_cast<long>(&sooner);
    }
    return next(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}

}  // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
