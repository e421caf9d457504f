#pragma once

#include <functional>

#include <utility>
#include "fake_node.hpp"
#include "ibcheck/pairtest/rounds.hpp"

namespace ibcheck {

// One port for each letter, on the switch of that name, or with '-' on an unknown one. `behaviour` says how each
// exchange goes.
struct Scripted : pairtest::Group {
    explicit Scripted(const std::string& leaves) { add(leaves); }

    void add(const std::string& leaves) {
        for (const char leaf : leaves) {
            NodeInfo& info = members.emplace_back();
            info.node = "n" + std::to_string(members.size() - 1);
            info.active_ports = 1;
            PortInfo& port = info.ports.emplace_back();
            port.name = info.node;
            if (leaf != '-') port.leaf = leaf;
            port.certain = port.routed = port.proven = true;
            port.address.pkeys = {1};
        }
    }

    const NodeInfos& infos() const override { return members; }
    bool present(size_t member) const override { return gone.count(member) == 0; }
    Seconds now() const override { return clock; }
    bool wait_until(Seconds time) override { return (clock = time) <= limit; }
    Seconds left() const override { return limit + Seconds(10) - clock; }
    pairtest::Addresses read_addresses() override {
        pairtest::Addresses addresses{std::exchange(moving, {})};
        for (PortRef ref; ref.member < members.size(); ++ref.member) {
            for (ref.port = 0; ref.port < members[ref.member].ports.size(); ++ref.port) {
                if (!port_of(members, ref).unsettled) addresses.steady.insert(ref);
            }
        }
        return addresses;
    }
    std::vector<bool> ping(const std::vector<pairtest::Ping>& pings) override {
        std::vector<bool> held;
        for (const pairtest::Ping& one : pings) held.push_back(pinging(one));
        return held;
    }
    Borrowed borrow(const std::vector<PortRef>&, Seconds) override {
        const size_t own = members.size();
        add(std::exchange(outside, ""));
        for (size_t member = own; member < members.size(); ++member) members[member].is_witness = true;
        return borrowed;
    }
    Round exchange(const Pairs& pairs, Seconds) override {
        Round round{{}, resending, clock};
        for (const Pair& pair : pairs) round.results.push_back(behaviour(pair));
        return round;
    }

    static bool has(const Pair& pair, size_t member) { return pair.a.member == member || pair.b.member == member; }
    void fails(const std::function<bool(const Pair&)>& test) {
        behaviour = [test](const Pair& pair) {
            return ExchangeResult{test(pair) ? ExchangeStatus::Unreachable : ExchangeStatus::Passed, "why"};
        };
    }
    std::string verdict(Level level = Level::Pairs) {
        return summary_of(pairtest::test_pairs(*this, level, 1).findings);
    }

    NodeInfos members;
    std::string outside;  // those that come when it borrows
    Borrowed borrowed;
    std::function<ExchangeResult(const Pair&)> behaviour = [](const Pair&) {
        return ExchangeResult{ExchangeStatus::Passed, ""};
    };
    std::function<bool(const pairtest::Ping&)> pinging = [](const pairtest::Ping&) { return false; };
    std::set<PortRef> resending, moving;
    std::set<size_t> gone;
    Seconds clock{0}, limit{10};
};

}  // namespace ibcheck
