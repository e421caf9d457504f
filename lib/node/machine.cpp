#include "ibcheck/node/machine.hpp"

#include <sched.h>
#include <unistd.h>

#include <array>
#include <climits>

namespace ibcheck::node {

std::string Machine::host_name() const {
    std::array<char, HOST_NAME_MAX + 1> buffer{};
    gethostname(buffer.data(), buffer.size() - 1);
    return buffer.data();
}

unsigned Machine::cpus() const {
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? static_cast<unsigned>(CPU_COUNT(&allowed)) : 0;
}

Worker& Machine::worker(const std::string& name) {
    const std::lock_guard lock(mutex_);
    return workers_.try_emplace(name, name).first->second;
}

Store& Machine::store(const std::string& folder, Seconds patience) {
    const std::lock_guard lock(mutex_);
    Store& store = stores_.try_emplace(folder, folder, patience).first->second;
    store.set_patience(patience);
    return store;
}

void Machine::end_workers() {
    // They stay, because a task that is stuck in a driver uses its worker if it does return.
    for (auto& entry : workers_) entry.second.close();
    stores_.clear();
}

}  // namespace ibcheck::node
