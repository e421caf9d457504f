#pragma once

#include <set>

#include "ibcheck/agent/right_of_way.hpp"
#include "ibcheck/epilog/epilog.hpp"
#include "ibcheck/rpc/listener.hpp"
#include "ibcheck/watch/watch.hpp"

namespace ibcheck::agent {

// One node's agent, without the life of its process. Each request is served on a thread of its own, under the settings
// as they are then.
class Agent {
  public:
    static constexpr size_t max_requests = 1024;
    // Of the callers on the users' socket that are still saying what they want: in all, and of one user.
    static constexpr size_t max_owners = 256, max_of_one_owner = 16;
    // For a caller on the node's own socket to say what it wants.
    static constexpr Seconds request_limit{5};

    // `tied` says that slurmd has loaded the plugin. `admits` can turn other nodes away for the moment.
    Agent(node::Machine& machine, const rpc::Network& network, bool tied, std::function<bool()> admits);
    Agent(const Agent&) = delete;
    Agent& operator=(const Agent&) = delete;
    // Waits for the requests in hand.
    ~Agent() { listener_.stop(); }

    // Reads the settings, and listens where they say. Call it first, and then now and again.
    node::CheckContext refresh();
    // Starts the periodic health check if it is due, and gives the time until the next.
    std::optional<Seconds> run_timer();
    // Likewise for `try_line_rates`.
    std::optional<Seconds> run_line_rate_timer();
    // Starts to measure the ports' line rates, if that is due and the node is idle.
    void try_line_rates();
    // Looks at the ports of running jobs. Call it at each `Watch::interval`.
    void watch_jobs();
    // For a caller on the node's own socket, who is known to be root.
    void serve_local(rpc::Channel channel);
    // For a caller on the users' socket, who can only have a job of their own tested.
    void serve_owner(rpc::Channel channel, uid_t user);

    bool await_idle(Deadline deadline) const { return threads_.await_idle(deadline); }
    // How long it has had no request.
    Seconds unused_for() const { return last_request_.load().since(); }

  private:
    struct Pause {
        Deadline began;
        double share = 1;  // of the usual length
    };

    node::SharedSite load_site(const std::string& config = "");
    void follow(const node::CheckContext& context);
    void close_unfinished(const node::CheckContext& context);
    bool is_own_name(const node::Site& site, const std::string& node);

    void start_serving(rpc::Incoming incoming, node::SharedSite site);
    void serve(rpc::Incoming& incoming, node::SharedSite site);
    // For a caller who is not root. `site` may be null.
    void serve_user(rpc::Incoming& incoming, node::SharedSite site);
    void serve_hook(rpc::Incoming& incoming, const node::SharedSite& site);
    void serve_check(rpc::Incoming& incoming, const node::CheckContext& context);
    void join(rpc::Incoming& incoming, const node::CheckContext& context, const pairtest::Invitation& invitation);
    void lend_idle_ports(const node::CheckContext& context, const pairtest::Invitation& invitation,
                         rpc::Channel& driver);
    Status check_is_idle(const node::CheckContext& context);
    // Health checks and resumes take turns.
    void repair(rpc::Channel& caller, const node::CheckContext& context, const std::function<Record()>& check);

    node::Machine& machine_;
    const bool tied_;
    const WallTime started_;
    node::Jobs jobs_;
    rpc::Dialer dialer_;
    const pairtest::Services services_{jobs_, dialer_, threads_};
    epilog::Retests retests_{services_};
    const watch::Host host_{services_, machine_, [this] { return load_site(); }};
    watch::Watch watch_{host_};
    std::timed_mutex repair_turn_;
    std::atomic<bool> sweeping_{false}, measuring_{false};
    RightOfWay right_of_way_;
    std::atomic<Deadline> last_request_{Deadline::in(Seconds(0))};

    std::mutex mutex_;
    std::set<std::string> names_;  // that Slurm has for this host
    std::string node_;
    node::SharedSite site_;          // as it was last read
    std::multiset<uid_t> speaking_;  // the callers on the users' socket who have not yet said what they want
    std::string last_good_;          // the settings, as they are kept in /run
    std::string mistake_;            // in them, as it was last told
    std::string deaf_;               // why it does not listen
    Seconds health_interval_{0}, line_rate_interval_{0};
    std::optional<WallTime> last_health_;
    std::optional<Pause> pause_;  // before the next try at the line rates
    bool recovered_ = false;

    rpc::Listener listener_;
    Threads threads_{max_requests}, owners_threads_{max_owners};
};

}  // namespace ibcheck::agent
