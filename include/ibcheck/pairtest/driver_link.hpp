#pragma once

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>

#include "ibcheck/rpc/channel.hpp"

namespace ibcheck::pairtest {

// A member's connection to its driver, for the threads that do not own the channel. The kernel keeps it, so to cut it
// takes no lock and waits for nothing.
class DriverLink {
  public:
    explicit DriverLink(const rpc::Channel& driver) : socket_(fcntl(driver.descriptor(), F_DUPFD_CLOEXEC, 0)) {}

    // False if there was no descriptor left for it.
    bool can_be_cut() const { return static_cast<bool>(socket_); }
    // Both ends then find the channel closed.
    void cut() const { shutdown(socket_.get(), SHUT_RDWR); }
    // By either end.
    bool is_cut() const {
        pollfd entry{socket_.get(), POLLRDHUP, 0};
        return poll(&entry, 1, 0) > 0;
    }

  private:
    Descriptor socket_;
};

}  // namespace ibcheck::pairtest
