// What is really wrong with a cluster, and what that does to its adapters' files.
#pragma once

#include <atomic>
#include <mutex>
#include <thread>

#include "fakes/fake_cluster.hpp"

namespace life {

using ibcheck::Seconds;

enum class Ailment { Down, Dead, Slow, Flapping, Errors };
constexpr auto names(Ailment) {
    return std::array{"down", "dead", "slow", "flapping", "errors"};
}
enum class Outage { None, LeafDown, LeafHung, UplinkDead, NoSubnetManager };
constexpr auto names(Outage) {
    return std::array{"none", "leaf down", "leaf hung", "uplink dead", "no subnet manager"};
}

struct Link {
    std::string node;
    size_t rail = 0, leaf = 0;
    std::set<Ailment> ailments;
    uint64_t falls = 0, errors = 0;
    bool is_up = true;
};

// Twelve nodes with two rails. Each rail has a leaf for n1 to n6, and one for n7 to n12.
class World {
  public:
    static constexpr size_t nodes = 12, rails = 2, on_a_leaf = 6;

    World();
    World(const World&) = delete;
    World& operator=(const World&) = delete;
    ~World();

    void break_cable(size_t cable, Ailment ailment);
    // Whoever mends a cable also reseats it, and clears its error counters.
    void mend(const std::string& node);
    void set_outage(Outage kind, size_t leaf);
    // What the node's ailing cables do in the course of a job.
    void wear(const std::string& node);
    void reboot(const std::string& node, bool diskless);

    std::vector<Link> cables_of(const std::string& node) const;
    // Whether the outage takes one of its ports from all others.
    bool is_cut_off(const std::string& node) const;

    ibcheck::FakeCluster cluster{nodes, "PrologFlags=Alloc", rails};
    Outage outage = Outage::None;

  private:
    void show(Link& cable);

    mutable std::mutex mutex_;
    std::vector<Link> cables_;
    size_t outage_leaf_ = 0;
    std::atomic<bool> ended_{false};
    std::thread trickle_;  // a cable with errors has them at all times, and so under a load too
};

}  // namespace life
