// Between and during jobs: test this node, drain it for a fault, or return it once its repair is proven.
#include "ibcheck/repair/health.hpp"

#include "degraded.hpp"
#include "doubts.hpp"
#include "ibcheck/act/execute.hpp"
#include "ibcheck/act/neighbours.hpp"
#include "ibcheck/base/log.hpp"
#include "ibcheck/judge/drain_life.hpp"
#include "ibcheck/judge/open_faults.hpp"
#include "ibcheck/judge/repair.hpp"
#include "ibcheck/node/link_quality.hpp"
#include "ibcheck/observe/sysfs/observe.hpp"
#include "ibcheck/repair/uplinks.hpp"
#include "ibcheck/slurm/notes.hpp"
#include "mid_job.hpp"
#include "proof.hpp"

namespace ibcheck::repair {
namespace {

bool may_be_drained(const node::CheckContext& context, const Result<State>& state) {
    if (!state) return false;
    if (!state->hostname.empty()) return judge::must_ask_slurm(*state);
    // The state may have been lost while the node was drained, as it is at each boot of a diskless node. Only a node
    // that has been up for long and has no StateDir has surely never been checked.
    return sysfs::read_uptime(context.machine->tree()).value_or(Seconds(0)) < judge::forgetful_time ||
           may_exist(context.settings.state_dir);
}

// Nothing if its repair may be put to proof.
std::optional<std::string> why_not_tested(const node::CheckContext& context, const node::CheckResult& checked,
                                          const slurm::NodeStatus& status) {
    if (status.maintenance) return "it is under maintenance, or due to reboot";
    const Findings causes = judge::faults_to_prove(checked.state);
    for (const Finding& cause : causes) {
        if (auto why = judge::why_unproven(cause, checked.ports(), context.settings)) return why;
    }
    if (auto why = judge::why_kept_out(checked.state, context.settings, context.now())) return why;
    for (const Finding& cause : causes) {
        // A degraded node may never be idle, and the few packets of a test disturb no job.
        const Life::Proof beside_a_job = status.drained ? Life::Check : Life::Traffic;
        if (status.busy && cause.life().proof > beside_a_job) return "a job is still running on it";
        if (!judge::load_can_prove(checked.state, cause, judge::load_time(context.settings)))
            return "its errors were too rare for a short test to show, and nobody has reseated the cable";
    }
    return std::nullopt;
}

// What was proved, or why the faults stay open.
Result<std::string> try_proof(const node::CheckContext& context, const node::CheckResult& checked,
                              const slurm::NodeStatus& status, rpc::Dialer& dialer, Record& record) {
    if (const std::optional<std::string> why = why_not_tested(context, checked, status)) return Error{*why};
    const WallTime began = context.now();
    Result<std::string> proof = prove_repair(context, checked, status, dialer, false, record);
    if (!proof) {
        // Witnesses are troubled again only after another QuietTime.
        (void)context.store().change(context.node, [began](State& state) { state.last_trouble = began; });
        return proof;
    }
    // A job's epilog may have found another fault during the test.
    if (context.store().read(context.node).value_or({}).last_trouble > checked.state.last_trouble)
        return Error{"it has had a fault meanwhile"};
    return proof;
}

void make_whole(const node::CheckContext& context, const node::CheckResult& checked, const slurm::NodeStatus& status,
                rpc::Dialer& dialer, Record& record) {
    const Result<std::string> proof = try_proof(context, checked, status, dialer, record);
    const Status closed = proof ? close_faults(context) : proof.error();
    if (!closed) return log_line(context.node + " passes its own tests and stays degraded: " + closed.error().message);
    record.actions.push_back(Action{.kind = ActionKind::Resume,
                                    .target = context.node,
                                    .outcome = Outcome::Already,
                                    .detail = "it is no longer degraded: " + *proof});
}

void return_to_service(const node::CheckContext& context, const node::CheckResult& checked,
                       const slurm::NodeStatus& status, rpc::Dialer& dialer, Record& record) {
    const Result<std::string> proof = try_proof(context, checked, status, dialer, record);
    if (!proof) return log_line(context.node + " passes its own tests and stays drained: " + proof.error().message);
    Action action{
        .kind = ActionKind::Resume, .target = context.node, .outcome = Outcome::Observed, .detail = "Mode=observe"};
    // This reads the node again, since somebody may have drained it for a reason of their own during the test.
    if (context.settings.mode != Mode::Observe) action = lift_drain(context, checked, *proof);
    record.actions.push_back(action);
}

// A node may be kept out for weeks, and a record at each check would push its jobs out of the file.
void record_crossed_cables_once(const node::CheckContext& context, const State& state, Record& record) {
    const auto is_crossed = [](const Finding& finding) { return finding.code == code::fabric_rail.name; };
    std::vector<std::string> cables;
    for (const Finding& finding : filtered(record.findings, is_crossed))
        cables.push_back(finding.port + " " + finding.cable.switch_guid);
    if (cables.empty()) return;
    const std::string crossed = join(cables, ", ");
    if (crossed == state.crossed) {
        erase_where(record.findings, is_crossed);
    } else {
        (void)context.store().change(context.node, [&](State& stored) { stored.crossed = crossed; });
    }
}

}  // namespace

Record run_health(node::CheckContext context, rpc::Dialer& dialer, const HealthRequest& request) {
    const std::optional<std::string>& incomplete = context.site->config.incomplete();
    context.keeps_state = !incomplete;
    const Result<State> stored = context.store().read(context.node);
    act::SlurmView view;
    if (context.keeps_state && may_be_drained(context, stored)) view.node = context.open_slurm()->node(context.node);
    const bool silent = view.node && !*view.node;
    const slurm::NodeStatus status = view.node ? view.node->value_or({}) : slurm::NodeStatus();
    const std::optional<Service> service = view.service(stored.value_or({}).reason);
    context = as_when_drained(context, stored.value_or({}), service);
    const CheckRequest what{.kind = context.keeps_state ? CheckKind::Health : CheckKind::ReadOnly,
                            .service = service,
                            .slurm_silent = silent,
                            .asks_lldpd = true};
    node::CheckResult checked = node::check_node(context, what);
    Record record{.event = Event::Health, .ports = checked.counted_ports()};
    const std::vector<JobId> running = silent ? std::vector<JobId>() : judge_mid_job(context, checked, record);
    record.cables = node::add_link_quality(context, checked, context.keeps_state);

    OpenFaults convictions;
    if (checked.remembers && !checked.state.out_of_service && !checked.state.faults.empty()) {
        convictions = look_again(context, dialer, checked, !request.periodic);
        // That may have taken a while, and somebody may have drained the node meanwhile.
        if (!silent) view.node.reset();
    }
    act::weigh_faults(context.anew(context.settings.timeout), dialer, checked,
                      {.job = record.job, .patience = request.patience, .afresh = !request.periodic});
    for (const OpenFault& conviction : convictions) checked.add(conviction);

    record.findings = checked.findings;
    if (incomplete && !context.site->mistake) {
        Finding& unknown = record.findings.emplace_back(code::check_error(*incomplete));
        unknown.action = "start ibcheck from a script that exports SLURM_CONF, or give it --config";
    }
    if (silent) record.findings.push_back(code::check_error(view.node->error().message));
    NodeInfo info = node::node_info_of(context, checked);
    // Whoever runs it by hand may just have made room under the cap.
    info.facts.cap_reached = info.facts.cap_reached && request.periodic;
    node::Recorder recorder(context);
    const std::unique_ptr<slurm::Scheduler> scheduler = context.open_slurm();
    act::act_alone(*scheduler, info, std::nullopt, record, recorder, view);
    if (context.settings.mode != Mode::Observe) {
        for (const JobId job : running) act::annotate_job(*scheduler, job, of_counters(checked.findings));
    }

    const bool is_ours = service && !service->reason.empty();
    if (is_ours && !hand_over_if_script_failed(context, checked.state, status) && passes(checked))
        return_to_service(context, checked, status, dialer, record);
    if (request.periodic) record_crossed_cables_once(context, checked.state, record);
    if (service && !service->out && judge::is_degraded(checked.state.faults)) {
        if (slurm::accepted_on(status).empty()) restore_comment(*scheduler, context.node, checked.state.faults);
        if (passes(checked)) make_whole(context, checked, status, dialer, record);
    }
    // The uplinks get only the time that the check has left, since NHC drains a node whose check is late.
    if (context.deadline.left() > context.settings.timeout / 2)
        watch_uplinks(context, dialer, checked, !request.periodic);
    return recorder.finish(record);
}

}  // namespace ibcheck::repair
