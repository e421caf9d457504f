// Before a job: meet the group, check this node, get the verdict, and keep the job's script back until it is in.
#include "ibcheck/prolog/prolog.hpp"

#include <fmt/core.h>

#include "ibcheck/act/account.hpp"
#include "ibcheck/act/owner.hpp"
#include "ibcheck/base/bounded.hpp"
#include "ibcheck/base/log.hpp"
#include "ibcheck/group/job_session.hpp"
#include "ibcheck/pairtest/live_group.hpp"
#include "ibcheck/slurm/run_dir.hpp"
#include "verdict.hpp"

namespace ibcheck::prolog {
namespace {

// Nothing, with a line in the log, where nodes cannot meet.
std::optional<group::GroupParams> params_of(const node::CheckContext& context, const slurm::Job& job,
                                            const Result<slurm::SlurmConf>& conf, slurm::Scheduler& scheduler) {
    const config::Budget& budget = context.budget;
    const std::optional<std::string> obstacle = conf ? conf->pairs_obstacle() : conf.error().message;
    const auto munge = obstacle ? Error{*obstacle}
                                : call_on("MUNGE", context.deadline.within(budget.join_window),
                                          [socket = conf->munge_socket()] { return group::open_munge(socket); });
    if (!munge) log_line("checking this node alone: " + munge.error().message);
    if (!munge) return std::nullopt;
    const auto address_of = [&scheduler, &conf](const std::string& node) {
        if (std::string address = conf->address_of(node); !address.empty()) return address;
        const Result<slurm::NodeStatus> status = scheduler.node(node);
        return status ? status->address : "";
    };
    return group::GroupParams{.name = fmt::format("job {} attempt {}", job.id, job.attempt),
                              .number = job.id,
                              .self = context.node,
                              .ports = context.settings.port_range,
                              .start = context.start,
                              .window = budget.join_window,
                              .step_limit = budget.round_step,
                              .last_node_info = context.start + budget.last_node_info,
                              .last_round = context.start + budget.last_round,
                              .end = context.start + budget.verdict,
                              .authenticator = *munge,
                              .address_of = address_of};
}

// Checks this node, and gets its verdict from the leader. With no leader, the node acts for itself.
Record check_with_group(JobCheck check, group::GroupSession* session, node::Recorder& recorder) {
    const slurm::Job& job = check.job;
    const config::Settings& settings = check.context.settings;
    // No epilog runs on a node that the site does not check, so nothing may be left there for one.
    const CheckKind kind = settings.level == Level::Off ? CheckKind::ReadOnly
                           : job.is_lone()              ? CheckKind::LoneJobStart
                                                        : CheckKind::JobStart;
    const node::CheckResult checked = node::check_node(check.context, {.kind = kind, .job = job.id});
    Record record{.job = job.id,
                  .attempt = job.attempt,
                  .level = session != nullptr ? job.level(settings) : Level::Local,
                  .findings = checked.findings,
                  .ports = checked.counted_ports()};
    recorder.note(record);

    NodeInfo info = node::node_info_of(check.context, checked);
    group::MemberRole role = pairtest::worker_for(info, checked.endpoints, checked.ports());
    role.store = [&](const group::MemberResult& draft) {
        append(record.findings, draft.findings);
        recorder.store(record, draft.carryover);
        adopt(draft.carryover, info.facts);
    };
    bool watch_memlock = session == nullptr && check.speaks && check.job_size > 1 && !info.ports.empty();
    if (const std::optional<group::MemberResult> result =
            session != nullptr ? session->attend(info, role) : std::nullopt) {
        record.findings = checked.findings;
        append(record.findings, result->findings);
        record.actions = result->actions;
        record.exchanges = result->exchanges;
        watch_memlock = result->watch_memlock;
    } else {
        if (session != nullptr) record.findings.push_back(session->failure());
        check.speaks = job.node == job.node_list().front();
        act_without_leader(check, info, record, recorder);
    }
    recorder.note(record);
    if (watch_memlock && !act::is_stopped(record.actions) && (settings.mode != Mode::Observe || job.asked()))
        (void)slurm::RunDir(job.id).watch_memlock();
    return record;
}

}  // namespace

PrologResult run_prolog(const node::CheckContext& context, const slurm::Job& job, const config::Config& config,
                        const Result<slurm::SlurmConf>& conf, slurm::Scheduler& scheduler, node::Recorder& recorder) {
    const group::Roster roster = group::Roster::of(job, config, context.settings);
    const std::vector<std::string> own_group = roster.group_of(context.node);
    const bool is_first = context.node == roster.first_node;
    const bool needs_others = !own_group.empty() || (is_first && !roster.groups.empty());
    const std::optional<group::GroupParams> params =
        needs_others ? params_of(context, job, conf, scheduler) : std::nullopt;
    const JobCheck check{.context = context,
                         .job = job,
                         .scheduler = scheduler,
                         .job_size = roster.job_size,
                         .speaks = params && !own_group.empty() ? own_group == roster.groups.front() : is_first};
    group::JobSession session(roster, params, [&check](group::Members& members) { return lead_group(check, members); });

    const Level level = job.level(context.settings);
    if (level == Level::Off) return {std::nullopt, session.finish(false).stopped};
    Record record = check_with_group(check, session.own_group(), recorder);
    const group::JobOutcome outcome = session.finish(act::is_stopped(record.actions));
    append(record.findings, outcome.findings);
    record = recorder.finish(record);

    if (job.asked()) slurm::RunDir(job.id).mark_answered();
    if (is_first && !outcome.stopped && (context.settings.mode != Mode::Observe || job.requested))
        act::tell_owner(job, scheduler, act::briefing(job, level, scheduler));
    return {record, outcome.stopped};
}

}  // namespace ibcheck::prolog
