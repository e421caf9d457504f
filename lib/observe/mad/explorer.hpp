#pragma once

#include <map>

#include "ibcheck/observe/mad/trace.hpp"

namespace ibcheck::mad {

// A switch or a host, and the directed route by which it answered.
struct Hop {
    std::vector<uint8_t> path;
    std::string guid;
    bool is_switch = false;
    int ports = 0;
    int entered_by = 0;
};

// Asks switches by directed routes, which need no forwarding table, until its packets are used up.
class Explorer {
  public:
    explicit Explorer(Agent& agent) : agent_(agent) {}

    int packets_left() const { return left_; }
    std::optional<Hop> own_leaf() { return visit({}); }
    // Whatever is at the other end of this port, by a single packet. Answers are remembered.
    std::optional<Hop> across(const Hop& from, int port);
    // Several packets got no answer across the port, and the switch itself answered between them.
    bool is_silent(const Hop& from, int port);
    // Sends packets across the port, so that a lossy cable shows in its counters.
    void exercise(const Hop& from, int port, int packets);

    // Nothing where the switch does not say.
    std::optional<bool> is_up(const Hop& hop, int port);
    // 0 where the switch does not say, or has no route.
    unsigned lid_of(const Hop& hop);
    int port_towards(const Hop& hop, unsigned lid);
    // The sum of the counters that a bad cable raises at its receiving end.
    std::optional<uint64_t> errors_at(const Hop& hop, int port);
    // Whether any of a few LIDs that the switch routes through this port answers a ping.
    bool carries_pings(const Hop& hop, int port);
    // Its packet is outside the others' budget, so that a cable that was found can always be named.
    SwitchPort name(const Hop& hop, int port);

  private:
    std::optional<Reply> ask(Query query, int tries);
    std::optional<Reply> ask(const Hop& hop, uint16_t attribute, int modifier);
    std::optional<Hop> visit(const std::vector<uint8_t>& path, int tries = 3);

    static constexpr int names = 6;
    Agent& agent_;
    int left_ = max_trace_packets - names;
    int names_left_ = names;
    std::map<std::pair<std::string, int>, Hop> neighbours_;
    std::map<std::string, unsigned> lids_;
    std::map<std::pair<std::string, unsigned>, Reply> tables_;  // by switch and block
};

}  // namespace ibcheck::mad
