#include "ibcheck/node/traffic_watch.hpp"

#include <atomic>

#include "ibcheck/base/time.hpp"
#include "ibcheck/observe/sysfs/traffic.hpp"

namespace ibcheck::node {

struct TrafficWatch::Watched {
    std::mutex mutex;
    unsigned holders = 0;
    std::optional<uint64_t> sent;
    Deadline::Clock::time_point read_at;
    bool by_others = false;
    std::atomic<bool> is_forgotten{false};  // needs no lock, which a hung read would hold

    void read(const sysfs::Tree& tree, const Port& port) {
        sent = sysfs::read_rdma_sent(tree, port);
        read_at = Deadline::Clock::now();
    }

    void compare(const sysfs::Tree& tree, const Port& port) {
        if (is_forgotten.exchange(false)) {
            sent.reset();
            by_others = false;
        }
        if (holders > 0) return;
        const std::optional<uint64_t> before = sent;
        const Seconds since = Deadline::Clock::now() - read_at;
        read(tree, port);
        // `ibcheck check` sends a dozen packets from a process of its own, and a site's script may run it all day.
        const double explained = 200 + 2 * since.count();
        if (before && sent && static_cast<double>(*sent) > static_cast<double>(*before) + explained) by_others = true;
    }
};

std::shared_ptr<TrafficWatch::Watched> TrafficWatch::watched(const Port& port) {
    const std::lock_guard lock(mutex_);
    std::shared_ptr<Watched>& one = ports_[port.key()];
    if (!one) one = std::make_shared<Watched>();
    return one;
}

std::shared_ptr<void> TrafficWatch::hold(const sysfs::Tree& tree, const Port& port) {
    const std::shared_ptr<Watched> one = watched(port);
    const std::lock_guard lock(one->mutex);
    one->compare(tree, port);
    ++one->holders;
    const auto release = [one, tree, port](void*) {
        const std::lock_guard again(one->mutex);
        if (--one->holders == 0) one->read(tree, port);
    };
    return {one.get(), release};
}

bool TrafficWatch::has_seen_others(const sysfs::Tree& tree, const Port& port) {
    const std::shared_ptr<Watched> one = watched(port);
    const std::lock_guard lock(one->mutex);
    one->compare(tree, port);
    return one->by_others;
}

void TrafficWatch::forget() {
    const std::lock_guard lock(mutex_);
    for (const auto& entry : ports_) entry.second->is_forgotten = true;
}

}  // namespace ibcheck::node
