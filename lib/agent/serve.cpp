// Each request, and who serves it.
#include <fmt/core.h>

#include "describe.hpp"
#include "ibcheck/act/neighbours.hpp"
#include "ibcheck/agent/agent.hpp"
#include "ibcheck/agent/cables.hpp"
#include "ibcheck/agent/trial.hpp"
#include "ibcheck/base/finally.hpp"
#include "ibcheck/base/log.hpp"
#include "ibcheck/node/signs.hpp"
#include "ibcheck/pairtest/member.hpp"
#include "ibcheck/prolog/prolog.hpp"
#include "ibcheck/repair/health.hpp"
#include "ibcheck/repair/resume.hpp"
#include "ibcheck/repair/uplinks.hpp"

namespace ibcheck::agent {
namespace {

// For the last answer to leave.
constexpr Seconds parting_limit{2};

// Gives `serve` the request's body, if the request is a `Message`.
template <class Message, class Serve>
bool serve_as(rpc::Incoming& incoming, Serve serve) {
    if (incoming.request.call != Message::call) return false;
    const Result<Message> message = from_json<Message>(incoming.request.body);
    if (message) {
        serve(*message);
    } else {
        rpc::refuse(incoming.channel, "a malformed request");
    }
    return true;
}

void say_deadline(rpc::Channel& caller, Deadline deadline) {
    caller.send_line(fmt::format("deadline {:.3f}", deadline.left().count()));
}

// The job's partition may have settings of its own.
node::CheckContext in_partition_of(const slurm::Job& job, const node::CheckContext& context) {
    return context.in_partition(job.component_of(context.node).partition);
}

}  // namespace

void Agent::serve_local(rpc::Channel channel) {
    const auto incoming = std::make_shared<rpc::Incoming>(rpc::Incoming{std::move(channel)});
    incoming->channel.trust();
    threads_.start([this, incoming] {
        std::optional<rpc::Request> request = incoming->channel.receive<rpc::Request>(Deadline::in(request_limit));
        if (!request) return;
        incoming->request = std::move(*request);
        serve(*incoming, nullptr);
    });
}

// It never reads the settings, so that a flood of callers costs the agent next to nothing.
void Agent::serve_owner(rpc::Channel channel, uid_t user) {
    const auto caller = std::make_shared<rpc::Channel>(std::move(channel));
    const std::lock_guard lock(mutex_);
    if (speaking_.count(user) >= max_of_one_owner) return;
    const bool started = owners_threads_.start([this, caller, user, site = site_] {
        const Finally done([&] {
            const std::lock_guard again(mutex_);
            speaking_.erase(speaking_.find(user));
        });
        const std::optional<rpc::Request> request = caller->receive<rpc::Request>(Deadline::in(request_limit));
        if (!request) return;
        if (request->protocol != rpc::protocol) return rpc::refuse(*caller, rpc::other_protocol(request->protocol));
        const Result<watch::CheckJob> call = from_json<watch::CheckJob>(request->body);
        if (request->call != watch::CheckJob::call || !call) return rpc::refuse(*caller, "it knows no such request");
        watch_.owners.serve(site, *call, user, *caller);
    });
    if (started) speaking_.insert(user);
}

void Agent::start_serving(rpc::Incoming incoming, node::SharedSite site) {
    const auto shared = std::make_shared<rpc::Incoming>(std::move(incoming));
    if (!threads_.start([this, shared, site = std::move(site)] { serve(*shared, site); }))
        rpc::refuse(shared->channel, "it has too many requests in hand");
}

void Agent::serve(rpc::Incoming& incoming, node::SharedSite site) {
    last_request_ = Deadline::in(Seconds(0));
    const rpc::Request& request = incoming.request;
    rpc::Channel& caller = incoming.channel;
    const bool is_local = incoming.node.empty();
    if (request.protocol != rpc::protocol) return rpc::refuse(caller, rpc::other_protocol(request.protocol));
    if (incoming.user != 0) return serve_user(incoming, site);
    if (!site) site = load_site(is_local ? request.config : "");
    // A hook that has given up, as it does while the agent is stopped, has stored its own record.
    if (is_local && !caller.is_waiting()) return;

    if (is_local && (request.call == "prolog" || request.call == "epilog")) {
        serve_hook(incoming, site);
    } else if (is_local && !request.config.empty() && site->mistake) {
        say_deadline(caller, Deadline::in(parting_limit));
        rpc::refuse(caller, site->mistake->message);
    } else if (is_local) {
        const node::CheckContext context(machine_, site, request.node.empty() ? refresh().node : request.node);
        say_deadline(caller, Deadline::in(repair::repair_limit(context.settings)));
        serve_check(incoming, context);
    } else if (is_own_name(*site, incoming.node)) {
        serve_check(incoming, {machine_, site, incoming.node, request.partition});
    } else {
        // Its ports would otherwise be tested, and blamed, under another node's name.
        rpc::refuse(caller, "its address leads to the host " + machine_.host_name());
    }
    caller.flush(Deadline::in(parting_limit));
}

void Agent::serve_hook(rpc::Incoming& incoming, const node::SharedSite& site) {
    const RightOfWay::Hold ports = right_of_way_.take();
    rpc::Channel& caller = incoming.channel;
    const Result<HookRequest> hook = from_json<HookRequest>(incoming.request.body);
    if (!hook) return rpc::refuse(caller, hook.error().message);
    const Result<slurm::Job> job = slurm::Job::of(hook->environment);
    if (!job) return rpc::refuse(caller, job.error().message);
    // Slurm runs the prolog for `srun --no-allocate` too, and no epilog.
    if (job->is_made_up()) return caller.send_line("done");
    watch_.scripts.note_hook(machine_.now());
    const LogScope scope(fmt::format("{} of job {}", incoming.request.call, job->id));
    const node::CheckContext context = node::CheckContext(machine_, site, job->node, job->partition)
                                           .begun_at(Deadline::in(-pairtest::sane(hook->waited)));
    if (incoming.request.config.empty()) follow(context);
    if (!site->mistake && site->config.incomplete()) log_line(*site->config.incomplete());
    const auto answer = [&](const std::optional<Record>& record, bool stopped = false) {
        if (record && !hook->plugin) caller.send(*record);
        caller.send_line(stopped ? "stopped\ndone" : "done");
    };

    if (incoming.request.call == "epilog") {
        say_deadline(caller, context.start + context.budget.hook);
        return epilog::run_epilog(services_, retests_, context, *job, hook->plugin, answer);
    }
    prolog::Hook prolog{.expect = [&](Deadline deadline) { say_deadline(caller, deadline); }};
    if (hook->plugin)
        prolog.at_gate =
            json_line(to_json(rpc::Request{rpc::protocol, "prolog", to_json(HookRequest{hook->environment})}));
    const prolog::PrologResult result = prolog::run_prolog(services_, context, *job, prolog);
    answer(result.record, result.stopped);
}

void Agent::serve_check(rpc::Incoming& incoming, const node::CheckContext& context) {
    rpc::Channel& caller = incoming.channel;
    const auto status = [&](const StatusRequest& call) {
        std::unique_lock lock(mutex_);
        const std::string deaf = deaf_;
        lock.unlock();
        rpc::answer(caller, describe_self(context, call, dialer_.network, tied_, deaf));
    };
    const auto trial = [&](const TrialRequest& call) { rpc::answer(caller, answer_trial(context, call)); };
    if (serve_as<StatusRequest>(incoming, status) || serve_as<TrialRequest>(incoming, trial)) return;
    if (serve_as<CablesRequest>(incoming, [&](const auto&) { rpc::answer(caller, cables_of(context)); })) return;
    const auto leaves = [&](const repair::LeafRequest& call) {
        rpc::answer(caller, repair::answer_leaves(context, call));
    };
    if (serve_as<repair::LeafRequest>(incoming, leaves)) return;

    const auto start = [&](const prolog::Start& call) {
        prolog::answer_start(services_, in_partition_of(call.job, context), call, caller);
    };
    const auto lead = [&](const prolog::Lead& call) {
        const LogScope scope(fmt::format("prolog of job {}", call.job.id));
        prolog::answer_lead(services_, in_partition_of(call.job, context), call, caller);
    };
    const auto retest = [&](const epilog::Retest& call) {
        const LogScope scope("test after a job");
        rpc::answer(caller, std::monostate());
        retests_.drive(in_partition_of(call.job, context), {call.job.on(context.node), call.unless_completed});
    };
    const auto complaint = [&](const watch::Complaint& call) {
        watch_.driver.hear({call.job.on(context.node), call.node, call.fell}, caller);
    };
    const auto test = [&](const watch::TestGroup& call) { watch_.driver.test(call.job.on(context.node), caller); };
    const auto health = [&](const repair::HealthRequest& call) {
        if (context.settings.level == Level::Off) return rpc::refuse(caller, "this node has Level=off");
        repair(caller, context,
               [&] { return repair::run_health(context.anew(context.settings.timeout), dialer_, call); });
    };
    const auto resume = [&](const repair::ResumeRequest& call) {
        repair(caller, context,
               [&] { return repair::run_resume(context.anew(context.settings.timeout), dialer_, call); });
    };
    const auto signs = [&](const act::SignsRequest& call) {
        rpc::answer(caller, node::look_for_signs(context, call.tests));
    };
    const auto tell = [&](const act::Tell& call) {
        rpc::answer(caller, std::monostate());
        act::pass_on_or_notify(context, dialer_, call);
    };
    const bool known =
        serve_as<act::SignsRequest>(incoming, signs) || serve_as<act::Tell>(incoming, tell) ||
        serve_as<pairtest::Invitation>(incoming, [&](const auto& call) { join(incoming, context, call); }) ||
        serve_as<prolog::Start>(incoming, start) || serve_as<prolog::Lead>(incoming, lead) ||
        serve_as<epilog::Retest>(incoming, retest) || serve_as<repair::HealthRequest>(incoming, health) ||
        serve_as<repair::ResumeRequest>(incoming, resume) || serve_as<watch::Complaint>(incoming, complaint) ||
        serve_as<watch::TestGroup>(incoming, test) ||
        serve_as<RecordsRequest>(incoming, [&](const auto& call) { send_records(context, call, caller); });
    if (!known) rpc::refuse(caller, "it knows no such request");
}

void Agent::join(rpc::Incoming& incoming, const node::CheckContext& context, const pairtest::Invitation& invitation) {
    using pairtest::Purpose;
    rpc::Channel& driver = incoming.channel;
    if (invitation.purpose == Purpose::LineRate) return lend_idle_ports(context, invitation, driver);
    const RightOfWay::Hold ports = right_of_way_.take();
    if (invitation.purpose == Purpose::Witness) return pairtest::lend_ports(context, dialer_, invitation, driver);
    if (invitation.purpose == Purpose::Sweep) {
        // Two at once would spoil each other's figures.
        if (sweeping_.exchange(true)) return rpc::refuse(driver, "it is in another sweep");
        const Finally done([this] { sweeping_ = false; });
        return pairtest::lend_ports(context, dialer_, invitation, driver);
    }
    if (invitation.jobs.empty()) return rpc::refuse(driver, "a malformed request");
    const slurm::Job& job = invitation.jobs.front();
    const char* story = invitation.purpose == Purpose::JobStart ? "prolog of"
                        : invitation.purpose == Purpose::MidJob ? "test of running"
                                                                : "test after";
    const LogScope scope(fmt::format("{} job {}", story, job.id));
    const node::CheckContext of_job = in_partition_of(job, context);
    if (invitation.purpose == Purpose::JobStart) return prolog::join_check(services_, of_job, invitation, driver);
    if (invitation.purpose == Purpose::MidJob) return watch_.join(of_job, invitation, driver);
    epilog::join_retest(services_, of_job, invitation, driver);
}

void Agent::repair(rpc::Channel& caller, const node::CheckContext& context, const std::function<Record()>& check) {
    // By the wall clock, because ThreadSanitizer cannot follow a lock that waits by another.
    const std::unique_lock turn(repair_turn_,
                                std::chrono::system_clock::now() + repair::repair_limit(context.settings) / 2);
    if (!turn) return rpc::refuse(caller, "an earlier health check or resume has not ended");
    if (!caller.is_waiting()) return;
    const LogScope scope("health check", [&](const std::string& line) { caller.send(rpc::Reply{.line = line}); });
    rpc::answer(caller, check());
}

}  // namespace ibcheck::agent
