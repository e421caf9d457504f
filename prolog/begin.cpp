// Any node's prolog may be the first, or the only one. This finds the node that drives.
#include "drive.hpp"
#include "ibcheck/base/log.hpp"

namespace ibcheck::prolog {
namespace {

using Troubles = std::map<std::string, std::string>;  // by node

// The prologs of one job usually begin together, and then the driver calls within this time.
constexpr Seconds usual_skew{0.2};

// It asks through a child of its own, so that a slow answer does not keep the check from acting later.
slurm::Job with_all_nodes(slurm::Job job, const node::CheckContext& context) {
    const auto scheduler = context.machine->open_slurm(Deadline::in(context.budget.join_window * 1.6));
    const Result<std::vector<slurm::Component>> components = scheduler->components(job.whole());
    if (!components) log_line("not all of the job's nodes are known: " + components.error().message);
    job.components = components.value_or({});
    return job.on(job.node);
}

// Those that this node asks to begin, in turn, before it drives or checks itself alone.
std::vector<std::string> superiors_of(const std::string& node, const pairtest::Roster& roster) {
    const std::vector<std::string> group = roster.group_of(node);
    std::vector<std::string> superiors = pairtest::drivers_of(group);
    const auto own_place = std::find(superiors.begin(), superiors.end(), node);
    if (own_place == superiors.end()) return superiors;
    superiors.erase(own_place, superiors.end());
    if (group != roster.groups.front()) append(superiors, pairtest::drivers_of(roster.groups.front()));
    return superiors;
}

bool is_in_hand(const node::Attempt& attempt) {
    return attempt.reached(Step::Joined) || attempt.reached(Step::Driven);
}

// False if nobody has begun. `troubles` then says why.
bool ask_to_begin(const JobCheck& check, const std::vector<std::string>& superiors, Troubles& troubles) {
    const node::CheckContext& context = check.context;
    rpc::Peers peers(check.services.dialer, context);
    for (const std::string& node : superiors) {
        if (is_in_hand(check.attempt)) return true;
        const Start start{{check.job, context.start.since()}};
        const Status begun = peers.ask(node, rpc::Request::of(start), context.start + context.budget.last_round);
        troubles[node] = begun ? "it drove the check, and did not reach this node" : begun.error().message;
        if (begun) return true;
    }
    return is_in_hand(check.attempt);
}

void seek_driver(const pairtest::Services& services, const node::CheckContext& context, node::Attempt& attempt) {
    slurm::Job job = attempt.job;
    const Deadline first_call = context.start + usual_skew;
    if (job.lacks_nodes()) {
        const bool looks_first = job.id == job.whole() && job.node == job.node_list().front();
        if (!looks_first && attempt.await(Step::Joined, first_call)) return;
        job = with_all_nodes(job, context);
    }
    const JobCheck check{services, context, attempt, job};
    if (check.roster.groups.empty()) return services.jobs.finish(attempt, false);

    const std::vector<std::string> group = check.roster.group_of(job.node);
    const std::vector<std::string> superiors = superiors_of(job.node, check.roster);
    if (!superiors.empty() && attempt.await(Step::Joined, first_call)) return;
    Troubles troubles;
    const bool has_begun = ask_to_begin(check, superiors, troubles);
    if (is_in_hand(attempt)) return;

    const bool drives = !has_begun && contains(pairtest::drivers_of(group), job.node);
    if (drives && check.roster.groups.size() > 1 && group == check.roster.groups.front()) return head_groups(check);
    if (!attempt.reach(Step::Driven)) return;
    const auto is_wanted = [&](const std::string& node) { return drives && troubles.count(node) == 0; };
    lead_group(check, drives ? filtered(group, is_wanted) : std::vector{job.node}, troubles, nullptr);
}

}  // namespace

void begin_check(const pairtest::Services& services, const node::CheckContext& context,
                 const node::SharedAttempt& attempt) {
    const node::CheckContext check = context.begun_at(attempt->start(context.start));
    if (is_in_hand(*attempt) || !services.jobs.begin(*attempt, Step::Sought)) return;
    const bool started = services.threads.start([services, check, attempt] {
        const LogScope scope("prolog of job " + std::to_string(attempt->job.id));
        seek_driver(services, check, *attempt);
    });
    if (!started) log_error("the agent has too many checks in hand");
}

Result<node::SharedAttempt> enter_called(const pairtest::Services& services, const node::CheckContext& context,
                                         const JobCall& call) {
    const Deadline began = context.start - pairtest::sane(call.elapsed);
    const slurm::Job job = call.job.on(context.node);
    if (job.id == 0 || !contains(job.node_list(), context.node)) return Error{"it is not in that job"};
    const node::SharedAttempt attempt = services.jobs.enter_called(job, began);
    if (!attempt) return Error{"the job has ended there"};
    attempt->start(began);
    return attempt;
}

void answer_start(const pairtest::Services& services, const node::CheckContext& context, const Start& start,
                  rpc::Channel& caller) {
    const Result<node::SharedAttempt> attempt = enter_called(services, context, start);
    if (!attempt) return rpc::refuse(caller, attempt.error().message);
    begin_check(services, context, *attempt);
    (*attempt)->await(Step::Called, context.deadline);
    rpc::answer(caller, std::monostate());
}

}  // namespace ibcheck::prolog
