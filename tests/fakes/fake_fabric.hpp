// Switches, hosts and cables that answer management packets. Everything has its LID for a GUID.
#pragma once

#include <map>
#include <mutex>
#include <set>

#include "ibcheck/observe/mad/agent.hpp"

namespace ibcheck {

class FakeFabric {
  public:
    using End = std::pair<unsigned, int>;  // a LID and a port

    struct Device {
        std::string name;
        unsigned type = 1;  // as in NodeInfo: a host, a switch or a router
        int ports = 1;
        bool wide = false;  // it has 64-bit error counters
        bool off = false;
        bool locked = false;  // by an M_Key, so it answers only performance packets
    };
    struct Port {
        End peer;
        bool down = false, silent = false, narrow = false;
        unsigned loses_every = 0, crossings = 0;
        uint64_t errors = 0, falls = 0;
        uint64_t errors_at_each_read = 0;
    };

    void add_switch(unsigned lid, const std::string& name, int count);
    // A cable. What is not a switch yet becomes a host.
    void join(End a, End b);
    std::unique_ptr<mad::Agent> agent_of(unsigned host);

    // Touch these only while no packet is on its way.
    std::map<unsigned, Device> devices;
    std::map<End, Port> ports;
    unsigned sent = 0, lost = 0;

  private:
    class HostAgent;

    mad::Reply answer(unsigned host, const mad::Query& query);
    bool is_up(End end) const;
    bool cross(End& at, int port);
    bool reaches(unsigned from, unsigned to, std::set<unsigned>& seen) const;
    mad::Reply describe(End at, const mad::Query& query) const;
    mad::Reply count(const mad::Query& query);

    std::mutex mutex_;
};

}  // namespace ibcheck
