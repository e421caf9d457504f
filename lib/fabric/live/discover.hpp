// The subnets that this host has a port on, by management packets.
#pragma once

#include "ibcheck/base/time.hpp"
#include "ibcheck/fabric/rules.hpp"
#include "ibcheck/observe/mad/agent.hpp"

namespace ibcheck::fabric {

// How packets from this host reach a switch.
struct Route {
    unsigned lid = 0;
    std::vector<uint8_t> path;  // as a directed Query has it
};

struct Subnet {
    Port port;  // of this host
    std::string name;
    std::map<size_t, Route> routes;  // by device
};

struct Discovery {
    Fabric fabric;
    std::vector<Subnet> subnets;
    std::vector<Socket> silent;  // their links are up, and nothing answers across them
    Findings notes;
};

Discovery discover(const std::vector<Port>& ports);

// Reads the error counters at both ends of each cable between this subnet's switches twice, `pause` apart or more.
// Gives the number of switches that did not answer.
size_t read_rising_errors(const Fabric& fabric, const Subnet& subnet, mad::Agent& agent, Seconds pause, Errors& errors);

}  // namespace ibcheck::fabric
