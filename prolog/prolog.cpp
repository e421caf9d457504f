#include "ibcheck/prolog/prolog.hpp"

#include <fmt/core.h>

#include <atomic>

#include "ibcheck/act/account.hpp"
#include "ibcheck/act/owner.hpp"
#include "ibcheck/base/bounded.hpp"
#include "ibcheck/base/log.hpp"
#include "ibcheck/group/job_session.hpp"
#include "ibcheck/group/roster.hpp"
#include "verdict.hpp"

namespace ibcheck {
namespace {

Result<GroupParams> params_of(const CheckContext& context, const Job& job, const Result<SlurmConf>& slurm,
                              Scheduler& scheduler) {
    if (!slurm) return slurm.error();
    if (const std::optional<std::string> obstacle = slurm->pairs_obstacle()) return Error{*obstacle};
    const Budget budget = context.budget();
    auto authenticator = call_on("MUNGE", context.deadline.within(budget.join_window),
                                 [socket = slurm->munge_socket()] { return open_munge(socket); });
    if (!authenticator) return authenticator.error();
    GroupParams params;
    params.name = fmt::format("job {} attempt {}", job.id, job.attempt);
    params.number = job.id;
    params.self = context.node;
    params.ports = context.settings.port_range;
    params.start = context.start();
    params.window = budget.join_window;
    params.step_limit = budget.round_step;
    params.last_node_info = context.at(budget.last_node_info);
    params.last_round = context.at(budget.last_round);
    params.end = context.at(budget.verdict);
    params.authenticator = std::move(*authenticator);
    params.address_of = [&scheduler, &slurm](const std::string& node) {
        if (std::string address = slurm->address_of(node); !address.empty()) return address;
        const Result<NodeStatus> status = scheduler.node(node);
        return status ? status->address : "";
    };
    return params;
}

Request request_of(const JobCheck& check) {
    Request request;
    request.job = check.job.id;
    const bool lone = check.job_size == 1 && !check.job.heterogeneous && !check.job.asked();
    request.kind = lone ? CheckKind::LoneJobStart : CheckKind::JobStart;
    // No epilog runs on a node that the site does not check, so nothing may be left there for one.
    if (check.context.settings.level == Level::Off) request.kind = CheckKind::ReadOnly;
    return request;
}

// Inspects this node, and has the leader rule on it. With no leader, the node acts for itself.
Record check_node(const JobCheck& check, std::optional<GroupSession>& session, Recorder& recorder) {
    const CheckResult checked = inspect(check.context, request_of(check));
    Record record;
    record.job = check.job.id;
    record.attempt = check.job.attempt;
    record.level = session ? check.job.level(check.context.settings) : Level::Local;
    record.findings = checked.findings;
    record.ports = checked.counted_ports();
    recorder.note(record);

    NodeInfo info = node_info_of(check.context, checked);
    Result<MemberResult> result = Error{};
    if (session) {
        result = session->attend(info, checked, [&](const MemberResult& draft) {
            append(record.findings, draft.findings);
            recorder.store(record, draft.carryover);
            adopt(draft.carryover, info.facts);
        });
    }
    bool watch_memlock = !session && check.speaks && check.job_size > 1 && !checked.endpoints.empty();
    if (result) {
        record.findings = checked.findings;
        append(record.findings, result->findings);
        record.actions = result->actions;
        record.exchanges = result->exchanges;
        watch_memlock = result->watch_memlock;
    } else {
        if (session) record.findings.push_back(session->failure());
        JobCheck alone = check;
        alone.speaks = session ? check.context.node == check.job.node_list().front() : check.speaks;
        rule_alone(alone, checked, info.facts, record, recorder);
    }
    recorder.note(record);
    if (watch_memlock && !is_stopped(record.actions) &&
        (check.context.settings.mode != Mode::Observe || check.job.asked()))
        (void)RunDir(check.job.id).watch_memlock();
    return record;
}

}  // namespace

PrologResult run_prolog(const CheckContext& context, const Job& job, const Config& config,
                        const Result<SlurmConf>& slurm, Scheduler& scheduler, Recorder& recorder) {
    const Level level = job.level(context.settings);
    const Roster roster = Roster::of(job, config, context.settings);
    const std::vector<std::string> group = roster.group_of(context.node);
    const bool is_first = context.node == roster.first_node;
    const bool awaits_groups = is_first && !roster.other_groups().empty();
    Result<GroupParams> params = !group.empty() || awaits_groups ? params_of(context, job, slurm, scheduler) : Error{};
    if (!params && !group.empty()) log_line("checking this node alone: " + params.error().message);

    const bool meets = params && !group.empty();
    const JobCheck check{context, job, scheduler, roster.job_size, meets ? group == roster.groups.front() : is_first};
    const GroupParams barrier = params ? barrier_params(*params, roster.first_node, roster.groups) : GroupParams();
    std::future<Status> reporting;
    std::promise<bool> stopped;
    std::atomic<bool> met_stand_in{false};
    std::optional<GroupSession> session;
    if (meets) {
        params->nodes = group;
        const auto role = [&](LiveGroup& members) {
            met_stand_in = members.infos().size() > 1 && members.infos()[1].node == group[1];
            return rule_on_group(check, members);
        };
        session.emplace(*params, role, [&] {
            if (!is_first)
                reporting = std::async(std::launch::async, report_to_first_node, barrier, stopped.get_future().share());
        });
    }
    // A stand-in begins to lead when one window has closed.
    const Deadline last_call = barrier.start + barrier.window * 2;
    std::future<BarrierResult> other_groups;
    if (params && awaits_groups)
        other_groups = std::async(std::launch::async, await_groups, barrier, roster.other_groups(), last_call);

    PrologResult result;
    if (level != Level::Off) result.record = check_node(check, session, recorder);
    result.job_stopped = result.record && is_stopped(result.record->actions);
    stopped.set_value(result.job_stopped);
    if (const Status told = reporting.valid() ? reporting.get() : Status{}; !told && !result.job_stopped)
        log_line("the job's first node was not told of this group's verdict: " + told.error().message);
    if (other_groups.valid()) {
        const BarrierResult heard = other_groups.get();
        if (result.record && !result.job_stopped) append(result.record->findings, heard.findings);
        result.job_stopped = result.job_stopped || heard.stopped;
    }
    // If this node came late, its stand-in may be leading the rest of its group.
    if (is_first && meets && !met_stand_in && !result.job_stopped) {
        const Deadline soon = Deadline::in((barrier.start + barrier.window).left() + barrier.window / 3);
        result.job_stopped = await_groups(barrier, {group}, soon).stopped;
    }
    if (!result.record) return result;

    result.record = recorder.finish(*result.record);
    if (job.asked()) RunDir(job.id).mark_answered();
    if (is_first && !result.job_stopped && (context.settings.mode != Mode::Observe || job.requested))
        tell_owner(job, scheduler, briefing(job, level, scheduler));
    return result;
}

}  // namespace ibcheck
