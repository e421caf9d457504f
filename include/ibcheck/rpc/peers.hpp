#pragma once

#include "ibcheck/node/context.hpp"
#include "ibcheck/rpc/call.hpp"

namespace ibcheck::rpc {

using SharedNodes = std::shared_ptr<const std::vector<slurm::NodeStatus>>;

// What a process keeps from one call to the next. Any thread may use it.
class Dialer {
  public:
    // Serves a call to this very node, under the caller's settings.
    using OwnAgent = std::function<void(Incoming, node::SharedSite)>;

    explicit Dialer(const Network& on, OwnAgent own = nullptr) : network(on), own_agent(std::move(own)) {}

    // Behind a firewall every call waits in vain. So for ten minutes after one has, a node gets only the time that a
    // working network needs.
    Seconds patience(Seconds usual, WallTime now) const;
    void note_vain_wait(WallTime now);

    // Slurm's table of nodes, if it was read within the last few minutes.
    SharedNodes table() const;
    void keep_table(SharedNodes table);

    const Network& network;
    const OwnAgent own_agent;

  private:
    std::atomic<WallTime> waited_at_{WallTime()};
    mutable std::mutex mutex_;
    SharedNodes table_;
    Deadline table_expires_;
};

// By the site's settings. It gives up on a munged or a file system that has stopped.
Result<SharedAuthenticator> open_authenticator(const node::CheckContext& context, const Network& network);

// The agents that one check calls.
class Peers {
  public:
    Peers(Dialer& dialer, node::CheckContext context) : dialer_(dialer), context_(std::move(context)) {}

    const node::CheckContext& context() const { return context_; }

    // Fails if this node cannot prove itself to others.
    Status can_sign();

    // A node that is expected is waited for, since its hook may be about to start its agent. Any other is tried
    // briefly.
    enum class Presence { Expected, Unknown };
    // One call for each, in this order.
    std::vector<Call> call(const std::vector<std::string>& nodes, Request request,
                           Presence presence = Presence::Expected);
    // Waits for one node's answer.
    Status ask(const std::string& node, const Request& request, Deadline deadline);

    // All the nodes, in the natural order of their names, with their addresses learnt. They come from slurm.conf,
    // unless that does not list them all.
    Result<SharedNodes> cluster();
    // The same for a caller that must not ask slurmctld, and so without cloud and dynamic nodes. Empty on one of those.
    std::vector<slurm::NodeStatus> listed();

    // Where Slurm's table of nodes is at hand, slurm.conf is not needed.
    void learn_addresses(const std::vector<slurm::NodeStatus>& nodes);

  private:
    using Addresses = std::vector<std::string>;

    // In order and with their addresses learnt, or none unless this node is among them.
    std::vector<slurm::NodeStatus> take_if_among(std::vector<slurm::NodeStatus> nodes);
    Call call_own_agent(const Request& request) const;
    std::map<std::string, Addresses> resolve(const std::vector<std::string>& nodes);

    Dialer& dialer_;
    const node::CheckContext context_;
    std::optional<Result<SharedAuthenticator>> authenticator_;
    std::map<std::string, std::string> hosts_;  // by node
};

}  // namespace ibcheck::rpc
