// The settings that also stand in records and go to a driver.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>

namespace ibcheck {
inline namespace model {

enum class Mode { Observe, Drain, Enforce };
constexpr auto names(Mode) {
    return std::array{"observe", "drain", "enforce"};
}

enum class Level { Off, Local, Pairs, Full };
constexpr auto names(Level) {
    return std::array{"off", "local", "pairs", "full"};
}

struct DrainCap {
    double amount = 10;
    bool percent = true;

    // How many nodes ibcheck may keep drained in a cluster of this size. A percentage gives at least 2.
    size_t of(size_t nodes) const {
        if (!percent || amount == 0) return static_cast<size_t>(amount);
        return std::max<size_t>(2, static_cast<size_t>(static_cast<double>(nodes) * amount / 100));
    }
    bool operator==(const DrainCap& other) const { return amount == other.amount && percent == other.percent; }
};

template <class Visit>
void fields(Visit& visit, DrainCap& cap) {
    visit("amount", cap.amount);
    visit("percent", cap.percent);
}

}  // namespace model
}  // namespace ibcheck
