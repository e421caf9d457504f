#include "ibcheck/prolog/prolog.hpp"

#include <fmt/core.h>

#include <atomic>

#include "ibcheck/group/barrier.hpp"
#include "ibcheck/act/account.hpp"
#include "ibcheck/base/bounded.hpp"
#include "ibcheck/base/log.hpp"
#include "ibcheck/act/owner.hpp"
#include "roster.hpp"
#include "verdict.hpp"

namespace ibcheck {
namespace {

Result<Agenda> agenda_of(const Site& site, const Job& job, const Result<SlurmConf>& slurm, Scheduler& scheduler) {
    if (!slurm) return slurm.error();
    if (const std::optional<std::string> obstacle = slurm->pairs_obstacle()) return Error{*obstacle};
    const Budget budget = site.budget();
    auto notary = call_on("MUNGE", site.deadline.within(budget.join_window),
                          [socket = slurm->munge_socket()] { return open_munge(socket); });
    if (!notary) return notary.error();
    Agenda agenda;
    agenda.name = fmt::format("job {} attempt {}", job.id, job.attempt);
    agenda.number = job.id;
    agenda.self = site.node;
    agenda.ports = site.settings.port_range;
    agenda.start = site.start();
    agenda.window = budget.join_window;
    agenda.step_limit = budget.round_step;
    agenda.last_profile = site.at(budget.last_profile);
    agenda.last_round = site.at(budget.last_round);
    agenda.end = site.at(budget.verdict);
    agenda.notary = std::move(*notary);
    agenda.address_of = [&scheduler, &slurm](const std::string& node) {
        if (std::string address = slurm->address_of(node); !address.empty()) return address;
        const Result<NodeStatus> status = scheduler.node(node);
        return status ? status->address : "";
    };
    return agenda;
}

Request request_of(const JobCheck& check) {
    Request request;
    request.job = check.job.id;
    const bool lone = check.job_size == 1 && !check.job.heterogeneous && !check.job.asked();
    request.occasion = lone ? Occasion::LoneJobStart : Occasion::JobStart;
    // No epilog runs on a node that the site does not check, so nothing may be left there for one.
    if (check.site.settings.level == Level::Off) request.occasion = Occasion::Look;
    return request;
}

// Inspects this node, and has the leader rule on it. With no leader, the node acts for itself.
Record check_node(const JobCheck& check, std::optional<Meeting>& meeting, Recorder& recorder) {
    const Inspection inspection = inspect(check.site, request_of(check));
    Record record;
    record.job = check.job.id;
    record.attempt = check.job.attempt;
    record.level = meeting ? check.job.level(check.site.settings) : Level::Local;
    record.findings = inspection.findings;
    record.ports = inspection.counted_ports();
    recorder.note(record);

    Profile profile = profile_of(check.site, inspection);
    Result<Ruling> ruling = Error{};
    if (meeting) {
        ruling = meeting->attend(profile, inspection, [&](const Ruling& draft) {
            append(record.findings, draft.findings);
            recorder.store(record, draft.carryover);
            adopt(draft.carryover, profile.standing);
        });
    }
    bool watch_memlock = !meeting && check.speaks && check.job_size > 1 && !inspection.endpoints.empty();
    if (ruling) {
        record.findings = inspection.findings;
        append(record.findings, ruling->findings);
        record.actions = ruling->actions;
        record.exchanges = ruling->exchanges;
        watch_memlock = ruling->watch_memlock;
    } else {
        if (meeting) record.findings.push_back(meeting->failure());
        JobCheck alone = check;
        alone.speaks = meeting ? check.site.node == check.job.node_list().front() : check.speaks;
        rule_alone(alone, inspection, profile.standing, record, recorder);
    }
    recorder.note(record);
    if (watch_memlock && !is_stopped(record.actions) &&
        (check.site.settings.mode != Mode::Observe || check.job.asked()))
        (void)Mailbox(check.job.id).watch_memlock();
    return record;
}

}  // namespace

PrologResult run_prolog(const Site& site, const Job& job, const Config& config, const Result<SlurmConf>& slurm,
                        Scheduler& scheduler, Recorder& recorder) {
    const Level level = job.level(site.settings);
    const Roster roster = Roster::of(job, config, site.settings);
    const std::vector<std::string> group = roster.group_of(site.node);
    const bool is_first = site.node == roster.first_node;
    const bool awaits_groups = is_first && !roster.other_groups().empty();
    Result<Agenda> agenda = !group.empty() || awaits_groups ? agenda_of(site, job, slurm, scheduler) : Error{};
    if (!agenda && !group.empty()) log_line("checking this node alone: " + agenda.error().message);

    const bool meets = agenda && !group.empty();
    const JobCheck check{site, job, scheduler, roster.job_size, meets ? group == roster.groups.front() : is_first};
    const Agenda barrier = agenda ? barrier_agenda(*agenda, roster.first_node, roster.groups) : Agenda();
    std::future<Status> reporting;
    std::promise<bool> stopped;
    std::atomic<bool> met_stand_in{false};
    std::optional<Meeting> meeting;
    if (meets) {
        agenda->nodes = group;
        const auto chair = [&](LiveGroup& members) {
            met_stand_in = members.profiles().size() > 1 && members.profiles()[1].node == group[1];
            return rule_on_group(check, members);
        };
        meeting.emplace(*agenda, chair, [&] {
            if (!is_first)
                reporting = std::async(std::launch::async, report_to_first_node, barrier, stopped.get_future().share());
        });
    }
    // A stand-in begins to lead when one window has closed.
    const Deadline last_call = barrier.start + barrier.window * 2;
    std::future<BarrierResult> other_groups;
    if (agenda && awaits_groups)
        other_groups = std::async(std::launch::async, await_groups, barrier, roster.other_groups(), last_call);

    PrologResult result;
    if (level != Level::Off) result.record = check_node(check, meeting, recorder);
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
    if (job.asked()) Mailbox(job.id).mark_answered();
    if (is_first && !result.job_stopped && (site.settings.mode != Mode::Observe || job.requested))
        tell_owner(job, scheduler, briefing(job, level, scheduler));
    return result;
}

}  // namespace ibcheck
