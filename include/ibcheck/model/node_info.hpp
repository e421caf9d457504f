// What each member of a group tells its leader.
#pragma once

#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "ibcheck/model/exchange.hpp"
#include "ibcheck/model/node_facts.hpp"
#include "ibcheck/model/record.hpp"

namespace ibcheck {
inline namespace model {

// A port that passed its own checks.
struct PortInfo {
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
void fields(Visit& visit, PortInfo& port_info) {
    visit("name", port_info.name);
    visit("adapter", port_info.adapter);
    visit("board", port_info.board);
    visit("address", port_info.address);
    visit("rate", port_info.rate);
    visit("cable", port_info.cable);
    visit("fabric", port_info.fabric);
    visit("certain", port_info.certain);
    visit("routed", port_info.routed);
    visit("leaf", port_info.leaf);
    visit("rail", port_info.rail);
    visit("rails", port_info.rails);
}

struct NodeInfo {
    std::string node;
    std::vector<PortInfo> ports;
    unsigned active_ports = 0;
    std::string stack;
    uint64_t memlock = 0;  // slurmd's hard limit, in bytes
    Findings findings;     // what it found alone
    NodeFacts facts;
};
using NodeInfos = std::vector<NodeInfo>;

template <class Visit>
void fields(Visit& visit, NodeInfo& info) {
    visit("node", info.node);
    visit("ports", info.ports);
    visit("active_ports", info.active_ports);
    visit("stack", info.stack);
    visit("memlock", info.memlock);
    visit("findings", info.findings);
    visit("facts", info.facts);
}

struct PortRef {
    size_t member = 0, port = 0;

    bool operator<(const PortRef& other) const { return std::tie(member, port) < std::tie(other.member, other.port); }
    bool operator==(const PortRef& other) const { return member == other.member && port == other.port; }
};

inline const PortInfo& port_of(const NodeInfos& infos, PortRef ref) {
    return infos[ref.member].ports[ref.port];
}

}  // namespace model
}  // namespace ibcheck
