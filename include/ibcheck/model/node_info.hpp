// What each member of a group tells its leader.
#pragma once

#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "ibcheck/model/record.hpp"
#include "ibcheck/model/node_facts.hpp"
#include "ibcheck/model/exchange.hpp"

namespace ibcheck {

// A port that passed its own checks.
struct Terminal {
    std::string name, adapter, board;
    Address address;
    std::optional<Rate> rate;
    Cable cable;
    // Ports of one fabric should reach each other. If that is not `certain`, a failure only warns.
    std::string fabric;
    bool certain = false;
    // One subnet manager routes the whole fabric, so any rail reaches any other.
    bool routed = false;
    // The switch that it hangs on. Empty if unknown.
    std::string leaf;
    // Its place among its node's ports on this fabric, and how many those are.
    unsigned rail = 0, rails = 1;
};

template <class Visit>
void fields(Visit& visit, Terminal& terminal) {
    visit("name", terminal.name);
    visit("adapter", terminal.adapter);
    visit("board", terminal.board);
    visit("address", terminal.address);
    visit("rate", terminal.rate);
    visit("cable", terminal.cable);
    visit("fabric", terminal.fabric);
    visit("certain", terminal.certain);
    visit("routed", terminal.routed);
    visit("leaf", terminal.leaf);
    visit("rail", terminal.rail);
    visit("rails", terminal.rails);
}

struct Profile {
    std::string node;
    std::vector<Terminal> ports;
    unsigned active_ports = 0;
    std::string stack;
    uint64_t memlock = 0;  // slurmd's hard limit, in bytes
    Findings findings;     // what it found alone
    Standing standing;
};
using Profiles = std::vector<Profile>;

template <class Visit>
void fields(Visit& visit, Profile& profile) {
    visit("node", profile.node);
    visit("ports", profile.ports);
    visit("active_ports", profile.active_ports);
    visit("stack", profile.stack);
    visit("memlock", profile.memlock);
    visit("findings", profile.findings);
    visit("standing", profile.standing);
}

struct PortRef {
    size_t member = 0, port = 0;

    bool operator<(const PortRef& other) const { return std::tie(member, port) < std::tie(other.member, other.port); }
    bool operator==(const PortRef& other) const { return member == other.member && port == other.port; }
};

inline const Terminal& terminal_of(const Profiles& profiles, PortRef ref) {
    return profiles[ref.member].ports[ref.port];
}

struct Inspection;
struct Site;
Profile profile_of(const Site& site, const Inspection& inspection);

// The nodes whose stack, firmware, adapter model, rate, MTU or rail count differs from the others'.
Findings judge_peers(const Profiles& profiles);

}  // namespace ibcheck
