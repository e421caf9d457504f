#pragma once

#include <array>
#include <cstdint>
#include <memory>

#include <vector>
#include "ibcheck/base/result.hpp"
#include "ibcheck/model/port.hpp"

namespace ibcheck::mad {

// A Get. Nothing here ever sends a Set, so no counter is cleared.
struct Query {
    enum class Route {
        Own,          // a subnet management packet to this port
        OneHop,       // a directed one to the other end of the cable
        Directed,     // one that leaves that end, and each switch after it, by the ports in `path`
        Lid,          // one routed by LID
        Performance,  // to the performance agent at a LID
    };
    Route route = Route::Own;
    uint16_t attribute = 0;
    int port = 0;  // which port of the target is meant, or which block of a table
    unsigned lid = 0;
    std::vector<uint8_t> path;
    int timeout_ms = 200;
};

struct Reply {
    enum class Kind { Answered, Refused, Busy, Unanswered } kind = Kind::Unanswered;
    std::array<uint8_t, 192> data{};
};

// Sends management packets from one port.
class Agent {
  public:
    virtual ~Agent() = default;
    // Exactly one packet, with no retry, and one short wait.
    virtual Reply get(const Query& query) = 0;
};

// For a port whose subnet management packets must go through a port of its SMI device.
std::unique_ptr<Agent> split_agent(std::unique_ptr<Agent> data, std::unique_ptr<Agent> smi, int smi_port);

// Fails without ib_umad or without root.
Result<std::unique_ptr<Agent>> open_agent(const Port& port);

}  // namespace ibcheck::mad
