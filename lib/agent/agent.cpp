// What the agent does unasked: it follows the settings, takes over from its predecessor, and runs the health check.
#include "ibcheck/agent/agent.hpp"

#include "ibcheck/act/neighbours.hpp"
#include "ibcheck/act/owner.hpp"
#include "ibcheck/base/log.hpp"
#include "ibcheck/node/switches.hpp"
#include "ibcheck/repair/health.hpp"

namespace ibcheck::agent {

Agent::Agent(node::Machine& machine, const rpc::Network& network, bool tied, std::function<bool()> admits)
    : machine_(machine),
      tied_(tied),
      started_(machine.now()),
      jobs_(machine),
      dialer_(network,
              [this](rpc::Incoming own, node::SharedSite site) { start_serving(std::move(own), std::move(site)); }),
      listener_(
          network,
          {.admits = std::move(admits),
           .authenticator =
               [this, &network] {
                   const node::SharedSite site = load_site();
                   return rpc::open_authenticator({machine_, site, node::guess_node_name(machine_, *site)}, network);
               },
           .serve = [this](rpc::Incoming incoming) { start_serving(std::move(incoming), nullptr); }}) {}

node::SharedSite Agent::load_site(const std::string& config) {
    node::SharedSite site = node::load_site(
        machine_, {.config = config, .reads_plugin_line = config.empty(), .expects_plugin_line = tied_});
    if (!config.empty() || !site->good) return site;
    const std::string text = json_line(to_json(*site->good)) + "\n";
    const std::lock_guard lock(mutex_);
    if (text != last_good_ && replace_file(node::last_good_path(machine_), text)) last_good_ = text;
    return site;
}

node::CheckContext Agent::refresh() {
    const node::SharedSite site = load_site();
    std::unique_lock lock(mutex_);
    const std::string known = node_;
    const bool is_first = !std::exchange(recovered_, true);
    lock.unlock();
    node::CheckContext context(machine_, site, known.empty() ? node::guess_node_name(machine_, *site) : known);
    if (is_first) close_unfinished(context);
    follow(context);
    // Without this copy, a mistake that outlasts a reboot leaves the node observed.
    if (site->good) (void)context.store().keep_settings(json_line(to_json(*site->good)) + "\n");
    return context;
}

void Agent::close_unfinished(const node::CheckContext& context) {
    for (const node::SharedAttempt& attempt : jobs_.recover()) {
        const slurm::Job& job = attempt->job;
        const node::CheckContext of_job(machine_, context.site, job.node, job.partition);
        if (job.level(of_job.settings) != Level::Off)
            attempt->keep(
                act::give_up(of_job, job, Event::Prolog, code::check_error("the agent ended before the verdict")));
        jobs_.finish(*attempt, false);
    }
}

void Agent::follow(const node::CheckContext& context) {
    const config::Settings settings = context.site->config.resolve(context.node);
    const bool checks = tied_ && !context.site->turned_off && settings.level != Level::Off;
    const Result<slurm::SlurmConf>& conf = context.site->slurm;
    // A site that keeps slurmd off the node's other addresses wants the same of the agent.
    const bool one_address = conf && conf->has_flag("CommunicationParameters", "NoInAddrAny");
    const Status listening = listener_.listen_on(one_address ? machine_.host_name() : "", settings.port_range.usable());
    const Findings mistakes = context.site->findings();
    std::unique_lock lock(mutex_);
    const std::string mistake = mistakes.empty() ? "" : mistakes.front().observed;
    const bool is_new_mistake = !mistake.empty() && mistake != mistake_;
    mistake_ = mistake;
    node_ = context.node;
    site_ = context.site;
    names_.insert(context.node);
    health_interval_ = checks ? settings.health_interval : Seconds(0);
    line_rate_interval_ = checks ? settings.line_rate_interval : Seconds(0);
    const std::string deaf = listening ? "" : listening.error().message;
    if (!listening && deaf != deaf_) log_error(deaf + "; no other node can test with this one");
    deaf_ = deaf;
    lock.unlock();
    // The first health check is minutes away, and after a boot a switch may take 30 s to announce itself.
    const bool is_new = std::chrono::abs(machine_.now() - started_) < Seconds(100);
    if (checks && is_new && lldp::can_read(machine_.tree()))
        threads_.start([context] { node::learn_switches(context.anew(context.settings.timeout)); });
    if (!is_new_mistake) return;
    log_error(mistake);
    act::have_told(context, dialer_, {mistakes.front()});
}

bool Agent::is_own_name(const node::Site& site, const std::string& node) {
    std::unique_lock lock(mutex_);
    if (names_.count(node) > 0) return true;
    lock.unlock();
    if (!node::is_this_host(machine_, site, node)) return false;
    lock.lock();
    names_.insert(node);
    return true;
}

void Agent::watch_jobs() {
    std::unique_lock lock(mutex_);
    const node::SharedSite site = site_;
    lock.unlock();
    if (watch_.look(site)) last_request_ = Deadline::in(Seconds(0));
}

std::optional<Seconds> Agent::run_timer() {
    const std::lock_guard lock(mutex_);
    if (health_interval_ == Seconds(0)) return std::nullopt;
    // Nodes that boot together are spread over one interval, and none is checked while it is still coming up.
    const double phase = static_cast<double>(stable_hash(node_) % 1000) / 1000;
    const Seconds wait = health_interval_ * (last_health_ ? 1 : 0.5 + phase);
    const Seconds waited = std::chrono::abs(machine_.now() - last_health_.value_or(started_));
    if (waited < wait) return wait - waited;
    last_health_ = machine_.now();
    threads_.start([this] {
        const std::unique_lock turn(repair_turn_, std::try_to_lock);
        const LogScope scope("health check");
        const node::CheckContext context = refresh();
        if (!turn || context.site->turned_off || context.settings.level == Level::Off) return;
        // Nobody chose this moment, so it may meet a script of the site's that resets an adapter. The next run tells.
        const Seconds patience = std::min(context.settings.quiet_time, context.settings.health_interval / 2);
        repair::run_health(context, dialer_, {.periodic = true, .patience = patience});
    });
    return health_interval_;
}

}  // namespace ibcheck::agent
