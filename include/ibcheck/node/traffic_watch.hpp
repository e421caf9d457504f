#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "ibcheck/model/port.hpp"
#include "ibcheck/observe/sysfs/tree.hpp"

namespace ibcheck::node {

// Tells whether a RoCE port has carried RDMA traffic that was not ours, by what it sends while this process does not
// have it open. The methods that take a port ask its firmware, and so belong on its worker.
class TrafficWatch {
  public:
    // What the port sends until this is released is ours.
    std::shared_ptr<void> hold(const sysfs::Tree& tree, const Port& port);
    bool has_seen_others(const sysfs::Tree& tree, const Port& port);
    // All that any port has sent so far. This waits for no adapter.
    void forget();

  private:
    struct Watched;
    std::shared_ptr<Watched> watched(const Port& port);

    std::mutex mutex_;
    std::map<std::string, std::shared_ptr<Watched>> ports_;  // by Port::key()
};

// Whether there is still something to learn.
inline bool needs_watching(const Port& port) {
    return port.use != Use::Proven && !port.carried_traffic;
}

}  // namespace ibcheck::node
