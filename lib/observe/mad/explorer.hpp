#pragma once

#include <functional>
#include <map>
#include <set>

#include "ibcheck/observe/mad/switch_errors.hpp"

namespace ibcheck::mad {

// A switch or a host, and the directed route by which it answered.
struct Hop {
    std::vector<uint8_t> path;
    std::string guid;
    bool is_switch = false;
    int ports = 0;
    int entered_by = 0;
};

// How far a port of a switch is looked into.
enum class Depth { None, State, FarEnd };

struct LeafPort {
    int number = 0;
    bool up = false, active = false;
    std::optional<Rate> rate;
    std::optional<Hop> beyond;  // if a single packet across it was answered
};

// Asks switches by directed routes, which need no forwarding table, until its packets are used up.
class Explorer : private Agent {
  public:
    // Each packet that is lost takes a tenth of a second.
    Explorer(Agent& agent, int may_lose) : agent_(agent), may_lose_(may_lose) {}

    // How many more may be sent, even if all are lost.
    int packets_left() const { return std::min(left_, may_lose_); }
    // Nothing unless it is a switch. The packets that may be sent grow with its ports.
    std::optional<Hop> own_leaf();
    // No packet is sent across a port that is down. Nothing where the switch does not say.
    std::optional<LeafPort> read_port(const Hop& hop, int number, Depth depth);
    // All but the port by which the switch was entered, from the highest down, as uplinks mostly have high numbers.
    std::vector<LeafPort> read_ports(const Hop& leaf, const std::function<Depth(int)>& depth_of);
    // Whatever is at the other end of this port, by a single packet. Answers are remembered.
    std::optional<Hop> across(const Hop& from, int port);
    // Several packets got no answer across the port, and the switch itself answered between them.
    bool is_silent(const Hop& from, int port);
    // Sends packets across the port, so that a lossy cable shows in its counters. Gives how many were lost.
    int exercise(const Hop& from, int port, int packets);

    // 0 where the switch does not say, or has no route.
    unsigned lid_of(const Hop& hop);
    int port_towards(const Hop& hop, unsigned lid);
    std::optional<ErrorCount> errors_at(const Hop& hop, int port);
    // Whether any of a few LIDs that the switch routes through this port answers a ping.
    bool carries_pings(const Hop& hop, int port);
    // Whether several pings were sent to this LID, and none was answered.
    bool ignores_pings(unsigned lid);
    // Its packets are outside the others' budget, so that a cable that was found can always be named.
    SwitchPort name(const Hop& hop, int port);
    // Spares the packets that ask for a switch's name and for the width of its counters.
    void recall(const std::string& guid, const std::string& name, const std::optional<ErrorCount>& errors);

  private:
    Reply get(const Query& query) override;
    std::optional<Reply> ask(const Query& query, int tries);
    std::optional<Reply> ask(const Hop& hop, uint16_t attribute, int modifier);
    std::optional<Hop> visit(const std::vector<uint8_t>& path, int tries);
    // That of port 0, which has a switch's LID and capabilities.
    const std::optional<Reply>& base_port(const Hop& hop);

    Agent& agent_;
    int left_ = 200, may_lose_;
    int name_retries_ = 10;  // for all switches together
    std::map<std::pair<std::string, int>, Hop> neighbours_;
    // These three are by the switch's GUID. An empty value was asked for in vain.
    std::map<std::string, std::optional<Reply>> base_ports_;
    std::map<std::string, std::optional<bool>> wide_;
    std::map<std::string, std::string> names_;
    std::map<unsigned, bool> ignores_pings_;                    // by LID
    std::map<std::pair<std::string, unsigned>, Reply> tables_;  // by switch and block
};

}  // namespace ibcheck::mad
