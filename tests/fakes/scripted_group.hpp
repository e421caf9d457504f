#pragma once

#include <functional>

#include "fake_node.hpp"
#include "ibcheck/pairtest/rounds.hpp"

namespace ibcheck {

// One port for each letter, on the switch of that name. `behaviour` says how each exchange goes.
struct Scripted : Group {
    explicit Scripted(const std::string& leaves) {
        for (const char leaf : leaves) {
            Profile& profile = members.emplace_back();
            profile.node = "n" + std::to_string(members.size() - 1);
            profile.active_ports = 1;
            Terminal& port = profile.ports.emplace_back();
            port.name = profile.node;
            port.leaf = leaf;
            port.certain = port.routed = true;
            port.address.pkeys = {1};
        }
    }

    const Profiles& profiles() const override { return members; }
    bool present(size_t) const override { return true; }
    Seconds now() const override { return clock; }
    bool wait_until(Seconds time) override { return (clock = time) <= limit; }
    Round exchange(const Pairs& pairs) override {
        Round round{{}, resending, clock};
        for (const Pair& pair : pairs) round.trials.push_back(behaviour(pair));
        return round;
    }

    static bool has(const Pair& pair, size_t member) { return pair.a.member == member || pair.b.member == member; }
    void fails(const std::function<bool(const Pair&)>& test) {
        behaviour = [test](const Pair& pair) {
            return Trial{test(pair) ? Ending::Unreachable : Ending::Passed, "why"};
        };
    }
    std::string verdict(Level level = Level::Pairs) { return summary_of(examine(*this, level, 1).findings); }

    Profiles members;
    std::function<Trial(const Pair&)> behaviour = [](const Pair&) { return Trial{Ending::Passed, ""}; };
    std::set<PortRef> resending;
    Seconds clock{0}, limit{10};
};

}  // namespace ibcheck
