// When the agent measures its node's line rates, and when it lends its ports for that.
#include "ibcheck/agent/agent.hpp"
#include "ibcheck/base/finally.hpp"
#include "ibcheck/base/log.hpp"
#include "ibcheck/base/random.hpp"
#include "ibcheck/node/idle.hpp"
#include "ibcheck/pairtest/member.hpp"
#include "ibcheck/pairtest/slow_ports.hpp"

namespace ibcheck::agent {
namespace {

// A node whose turn is due may have to wait until it and two neighbours are idle. By default it tries once an hour.
constexpr double tries_in_an_interval = 24;
// About as long as a measurement, so that nodes which all want one leave each other room.
constexpr Seconds least_pause_between_tries{5};

}  // namespace

// The pauses are drawn, so that nodes that start together or collide drift apart. They are not on the wall clock, whose
// jump would start all nodes at once.
std::optional<Seconds> Agent::run_line_rate_timer() {
    std::unique_lock lock(mutex_);
    if (line_rate_interval_ == Seconds(0)) return std::nullopt;
    const Seconds usual = std::max(line_rate_interval_ / tries_in_an_interval, least_pause_between_tries);
    if (measuring_) return usual;
    if (!pause_) pause_ = {Deadline::in(Seconds(0)), 0.5 + static_cast<double>(random_number() % 1000) / 1000};
    const Deadline end = pause_->began + usual * pause_->share;
    if (!end.passed()) return end.left();
    pause_.reset();
    lock.unlock();
    try_line_rates();
    return usual;
}

void Agent::try_line_rates() {
    if (measuring_.exchange(true)) return;
    const bool started = threads_.start([this] {
        const Finally done([this] { measuring_ = false; });
        const LogScope scope("line rates");
        pairtest::look_for_slow_ports(refresh(), dialer_);
    });
    if (!started) measuring_ = false;
}

Status Agent::check_is_idle(const node::CheckContext& context) {
    if (jobs_.has_any() || node::may_run_a_step(context)) return Error{"it has a job"};
    if (watch_.scripts.may_be_at_work(context)) return Error{"a script of the site's is at work there"};
    const Result<State> state = context.store().read(context.node);
    if (!state || !state->faults.empty()) return Error{"it may have a fault"};
    return node::check_ports_are_quiet(context);
}

void Agent::lend_idle_ports(const node::CheckContext& context, const pairtest::Invitation& invitation,
                            rpc::Channel& driver) {
    // An agent that slurmd has not started may not hear of jobs.
    const bool measures = tied_ && !context.site->turned_off && context.settings.level >= Level::Pairs &&
                          context.settings.line_rate_interval > Seconds(0);
    if (!measures) return rpc::refuse(driver, "it measures no line rates");
    // This comes first, so that a job either shows below or cuts the connection.
    const RightOfWay::Hold ports = right_of_way_.borrow(driver);
    if (!ports) return rpc::refuse(driver, "it is in another check");
    if (const Status idle = check_is_idle(context); !idle) return rpc::refuse(driver, idle.error().message);
    if (driver.is_waiting()) pairtest::lend_ports(context.anew(context.settings.timeout), dialer_, invitation, driver);
}

}  // namespace ibcheck::agent
