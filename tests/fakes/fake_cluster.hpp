// Several agents in one process. Each has a machine of its own, with adapters of the libibverbs stand-in.
#pragma once

#include <atomic>
#include <future>
#include <mutex>
#include <set>

#include "fake_fabric.hpp"
#include "fake_scheduler.hpp"
#include "ibcheck/agent/agent.hpp"
#include "ibcheck/agent/requests.hpp"
#include "scratch.hpp"

namespace ibcheck {

// Unix sockets in a folder stand for TCP, and a key file for MUNGE.
class FakeNetwork : public rpc::Network {
  public:
    FakeNetwork(std::string folder, std::string host, std::string key = "the key of the cluster")
        : folder_(std::move(folder)), host_(std::move(host)), key_(std::move(key)) {}

    Result<Descriptor> listen(const std::string& /*host*/, unsigned port) const override {
        return rpc::listen_locally(path_of(host_, port));
    }
    std::vector<std::string> resolve(const std::string& host) const override { return {host}; }
    rpc::Channel dial(const std::string& address, unsigned port) const override;
    Result<rpc::SharedAuthenticator> open(const rpc::AuthenticatorChoice&) const override;

    std::string path_of(const std::string& host, unsigned port) const {
        return folder_ + "/" + host + "." + std::to_string(port);
    }

    uid_t user = 0;                    // who signs its calls
    std::atomic<bool> blocked{false};  // all its calls are refused
    mutable std::atomic<unsigned> dials{0};

  private:
    const std::string folder_, host_, key_;
};

// What a hook was told.
struct HookAnswer {
    bool done = false, stopped = false;
    std::optional<Record> record;
};

class FakeCluster {
  public:
    // The nodes are n1 and up. Each has had no check yet.
    explicit FakeCluster(size_t nodes, const std::string& slurm_lines = "PrologFlags=Alloc", size_t rails = 1);
    ~FakeCluster();

    // They declare no fabric and no switch, unless these lines do.
    void configure(const std::string& lines);
    void set_port(const std::string& node, const std::string& file, const std::string& text, size_t rail = 0) const;
    State state(const std::string& node);
    // On the wall clock and since boot, but not for deadlines.
    void pass_time(Seconds span);

    void stop_agent(const std::string& node);
    void start_agent(const std::string& node);
    // It has been up for `uptime` when its agent starts again.
    void reboot(const std::string& node, bool diskless, Seconds uptime = Seconds(400));
    agent::Agent& agent(const std::string& node);
    node::Machine& machine(const std::string& node);
    FakeNetwork& network(const std::string& node);
    // Until no agent has anything in hand.
    void settle();

    // What slurmd sets for job 42, or for the one that `more` names.
    slurm::Environment variables(const std::string& node, const slurm::Environment& more = {}) const;
    // One call on the node's own socket, as a script makes it, or as the plugin does.
    std::future<HookAnswer> hook(const std::string& node, const char* name, const slurm::Environment& more = {},
                                 bool plugin = false);
    // The same on these nodes at once, or on all. Gives the nodes on which the job was stopped, as a host list.
    std::string hooks(const char* name, const slurm::Environment& more = {}, const std::string& nodes = "",
                      bool plugin = false);
    // What the plugin sends when a step comes to the gate.
    HookAnswer pass_gate(const std::string& node);
    rpc::Channel send(const std::string& node, const std::string& line);
    Result<Record> ask(const std::string& node, const rpc::Request& request);

    std::vector<Record> records(const std::string& node, Event event = Event::Prolog) const;
    // The codes in the node's last such record, or "no record".
    std::string codes(const std::string& node, Event event = Event::Prolog) const;
    std::string drained();
    // A file of job 42 in the node's /run/ibcheck. Empty if there is none.
    std::string run_file(const std::string& node, const std::string& suffix) const;

    // Touch it only while no agent is at work.
    FakeScheduler slurm;
    // Under ManagementPackets=yes. A port's LID is its node's number, and 1000 more for each further rail.
    FakeFabric fabric;
    std::vector<std::string> names;

  private:
    struct Node;

    const size_t rails_;
    Scratch scratch_;
    std::mutex slurm_mutex_;
    std::atomic<Seconds> clock_offset_{Seconds(0)};
    std::map<std::string, std::unique_ptr<Node>> nodes_;
};

}  // namespace ibcheck
