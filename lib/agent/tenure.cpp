#include "tenure.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

#include "ibcheck/base/time.hpp"

namespace ibcheck::agent {
namespace {

// Bytes of the lock file.
enum Lock : off_t { Serving, Tied };

// An agent whose slurmd has just gone may not have noticed yet.
constexpr Seconds notice_time{1};

struct flock range_of(Lock lock, short type) {
    struct flock range {};
    range.l_type = type;
    range.l_start = lock;
    range.l_len = 1;
    return range;
}

bool set_lock(const Descriptor& file, Lock lock, short type) {
    struct flock range = range_of(lock, type);
    return fcntl(file.get(), F_SETLK, &range) == 0;
}

// The process id is 0 for a holder in another PID namespace.
std::optional<pid_t> holder_of(const Descriptor& file, Lock lock) {
    struct flock range = range_of(lock, F_WRLCK);
    if (fcntl(file.get(), F_GETLK, &range) != 0 || range.l_type == F_UNLCK) return std::nullopt;
    return range.l_pid;
}

// A FIFO with a writer has nothing to read yet. One with none is at its end.
bool has_writer(const Descriptor& fifo) {
    char byte = 0;
    return read(fifo.get(), &byte, 1) < 0 && errno == EAGAIN;
}

}  // namespace

Tenure::Tenure(std::string folder)
    : folder_(std::move(folder)),
      lifeline_(open((folder_ + "/slurmd").c_str(), O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC)) {
    if (!has_writer(lifeline_)) lifeline_ = Descriptor();
}

void Tenure::untie() {
    lifeline_ = Descriptor();
    set_lock(locks_, Tied, F_UNLCK);
}

Result<bool> Tenure::take() {
    const std::string path = folder_ + "/agent.lock";
    locks_ = Descriptor(open(path.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600));
    if (!locks_) return system_error(path, errno);
    const Deadline noticed = Deadline::in(notice_time);
    // One that has only just taken its first lock is about to take the second.
    std::optional<pid_t> untied_holder;
    for (; !set_lock(locks_, Serving, F_WRLCK); sleep_until(Deadline::in(Seconds(0.02)))) {
        if (errno != EAGAIN && errno != EACCES) return system_error(path, errno);
        const bool may_replace = tied() && has_writer(lifeline_) && !holder_of(locks_, Tied);
        if (!may_replace && noticed.passed()) return false;
        const std::optional<pid_t> holder = may_replace ? holder_of(locks_, Serving) : std::nullopt;
        if (holder && *holder > 0 && holder == untied_holder) kill(*holder, SIGTERM);
        untied_holder = holder;
    }
    if (tied()) set_lock(locks_, Tied, F_WRLCK);
    return true;
}

}  // namespace ibcheck::agent
