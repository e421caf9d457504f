// A job of several groups. No node may let it begin while another group could still stop it, so the groups' drivers
// report to one head, and wait for its answer.
#include <fmt/core.h>

#include "drive.hpp"

namespace ibcheck::prolog {
namespace {

constexpr size_t max_owner_lines = 12;

// One call for each group: to its driver, or else to the stand-in.
std::vector<rpc::Call> call_drivers(const JobCheck& check, rpc::Peers& peers) {
    const node::CheckContext& context = check.context;
    const pairtest::Groups& groups = check.roster.groups;
    const auto call = [&](const std::vector<std::string>& nodes) {
        std::vector<rpc::Call> calls = peers.call(nodes, rpc::Request::of(Lead{{check.job, context.start.since()}}));
        rpc::wait_for(rpc::all_of(calls), context.deadline, &rpc::Call::connecting);
        return calls;
    };
    std::vector<std::string> drivers;
    for (const std::vector<std::string>& group : groups)
        drivers.push_back(&group == &groups.front() ? context.node : group.front());
    std::vector<rpc::Call> calls = call(drivers);
    std::vector<size_t> missing;
    std::vector<std::string> stand_ins;
    for (size_t i = 1; i < groups.size(); ++i) {
        if (!calls[i].failed() || groups[i].size() < 2) continue;
        missing.push_back(i);
        stand_ins.push_back(groups[i][1]);
    }
    std::vector<rpc::Call> second = call(stand_ins);
    for (size_t i = 0; i < missing.size(); ++i) calls[missing[i]] = std::move(second[i]);
    return calls;
}

// All the nodes of a group that does not report are unheld.
GroupReport gather_reports(const JobCheck& check, std::vector<rpc::Call>& calls, Deadline deadline) {
    rpc::wait_for(rpc::all_of(calls), deadline);
    GroupReport all;
    std::vector<std::string> unheld;
    for (size_t i = 0; i < calls.size(); ++i) {
        const Result<GroupReport> report = calls[i].answer<GroupReport>();
        if (!report) {
            calls[i].end(report.error().message);
            append(unheld, check.roster.groups[i]);
            continue;
        }
        append(unheld, HostList::parse(report->unheld).value_or({}).expand());
        append(all.lines, report->lines);
        all.stopped = all.stopped || report->stopped;
    }
    all.unheld = compress_names(unheld);
    all.lines.resize(std::min(all.lines.size(), max_owner_lines));
    return all;
}

}  // namespace

void head_groups(const JobCheck& check) {
    const node::CheckContext& context = check.context;
    rpc::Peers peers(check.services.dialer, context);
    std::vector<rpc::Call> calls = call_drivers(check, peers);
    const GroupReport called = gather_reports(check, calls, context.start + context.budget.last_roll_call);
    for (rpc::Call& call : calls) call.go_on(called);

    GroupReport verdict = gather_reports(check, calls, context.start + context.budget.last_report);
    const auto scheduler = context.machine->open_slurm(context.start + context.budget.last_report);
    verdict.stopped = verdict.stopped || ended_at_gate(context, check.job, *scheduler);
    for (rpc::Call& call : calls) call.go_on(verdict);
    for (rpc::Call& call : calls) call.channel.flush(context.deadline);
}

void answer_lead(const pairtest::Services& services, const node::CheckContext& context, const Lead& lead,
                 rpc::Channel& head) {
    const Result<node::SharedAttempt> entered = enter_called(services, context, lead);
    if (!entered) return rpc::refuse(head, entered.error().message);
    node::Attempt& attempt = **entered;
    if (attempt.reached(Step::Joined) || !attempt.reach(Step::Driven)) return rpc::refuse(head, "its check has begun");
    const JobCheck check{services, context.begun_at(attempt.start(context.start)), attempt, lead.job.on(context.node)};
    std::vector<std::string> group = check.roster.group_of(context.node);
    if (group.empty()) group = {context.node};
    // A stand-in is called only after the group's driver has been waited for.
    std::map<std::string, std::string> absent;
    if (group.size() > 1 && group[1] == context.node) {
        absent[group.front()] = "it did not answer the job's first node";
        group.erase(group.begin());
    }
    lead_group(check, group, absent, &head);
}

}  // namespace ibcheck::prolog
