// Which switches are leaves, spines and cores. Nothing in a fabric says so, and only its cables show it.
#pragma once

#include <set>

#include "ibcheck/fabric/fabric.hpp"

namespace ibcheck::fabric {

// A cable as one of its ends sees it.
struct Hop {
    Socket near, far;
    const Link* link = nullptr;
};

// It must not outlive its fabric.
class Tiers {
  public:
    static constexpr size_t no_level = SIZE_MAX;

    explicit Tiers(const Fabric& fabric);

    // 0 for a leaf. A switch that leads to no host has none.
    size_t level(size_t device) const { return levels_[device]; }
    const std::vector<Hop>& to_switches(size_t device) const { return to_switches_[device]; }
    const std::vector<Hop>& to_hosts(size_t device) const { return to_hosts_[device]; }
    size_t cables(size_t device) const { return to_switches(device).size() + to_hosts(device).size(); }
    std::vector<Hop> upward(size_t device) const;

  private:
    std::set<size_t> out_of_step(const std::vector<size_t>& leaves) const;
    void climb_from(std::vector<size_t> leaves);
    bool is_beside_a_leaf(size_t device) const;

    std::vector<std::vector<Hop>> to_switches_, to_hosts_;
    std::vector<size_t> levels_;
};

// The value that most have; of two, the greater.
template <class Value>
Value most_common(const std::map<Value, size_t>& tally) {
    const auto rarer = [](const auto& a, const auto& b) { return a.second < b.second; };
    return std::max_element(tally.rbegin(), tally.rend(), rarer)->first;
}

}  // namespace ibcheck::fabric
