#include "ibcheck/pairtest/member.hpp"

#include <fmt/core.h>

#include "ibcheck/act/execute.hpp"
#include "ibcheck/act/neighbours.hpp"
#include "ibcheck/act/owner_message.hpp"
#include "ibcheck/judge/open_faults.hpp"
#include "ibcheck/rpc/protocol.hpp"
#include "own_ports.hpp"

namespace ibcheck::pairtest {
namespace {

using StoreDraft = std::function<void(const MemberResult&)>;

std::vector<std::string> addresses_of(const NodeInfo& info) {
    std::vector<std::string> addresses;
    addresses.reserve(info.ports.size());
    for (const PortInfo& port : info.ports)
        addresses.push_back(port.address.roce ? port.address.gid : "lid " + std::to_string(port.address.lid));
    return addresses;
}

// Nothing if the driver leaves, or the deadline passes.
std::optional<MemberResult> follow_orders(rpc::Channel& driver, OwnPorts ports, const StoreDraft& store,
                                          Deadline deadline) {
    while (const std::optional<Order> order = driver.receive<Order>(deadline)) {
        if (order->kind == Order::Kind::Release) return order->result.value_or(MemberResult());
        if (order->kind == Order::Kind::Store) {
            store(order->result.value_or(MemberResult()));
            rpc::answer(driver, std::monostate());
            continue;
        }
        const Result<StepWork> work = from_json<StepWork>(order->work);
        const auto answer = work ? ports.do_step(*work, deadline.within(sane(order->limit)), driver) : std::nullopt;
        if (answer) rpc::answer(driver, *answer);
        if (!answer) driver.close("a malformed order");
    }
    return std::nullopt;
}

// By `ibcheck sweep` or --ib-check. Whoever asks wants to hear of any port that fails, in use or not.
bool is_asked_for(const Invitation& invitation) {
    const auto has_asked = [](const slurm::Job& job) { return job.asked(); };
    return invitation.purpose == Purpose::Sweep ||
           (invitation.purpose != Purpose::AfterJob && any_in(invitation.jobs, has_asked));
}

node::CheckResult check_own_node(const node::CheckContext& context, rpc::Dialer& dialer, const Invitation& invitation,
                                 const Part& part) {
    CheckRequest request = part.request;
    request.lets_ports_rest = !invitation.jobs.empty() && !is_asked_for(invitation);
    node::CheckResult checked = node::check_node(context, request);
    // The running job may be the first to use a RoCE port, which counts only once that has been stored.
    const auto is_newly_used = [](const Port& port) { return port.carried_traffic && port.use == Use::Unknown; };
    if (invitation.purpose == Purpose::MidJob && checked.remembers && any_in(checked.ports(), is_newly_used))
        checked = node::check_node(context, request);
    // The epilog acts on what the node shows alone, but it runs no loopback.
    if (invitation.purpose == Purpose::AfterJob)
        erase_where(checked.findings, [](const Finding& one) { return one.code != code::loopback_failed.name; });
    if (part.is_old) erase_where(checked.findings, part.is_old);
    if (part.record) {
        const bool is_not_up = any_in(checked.findings, [](const Finding& one) { return one.life().may_come_up; });
        const bool may_be_reset = is_not_up && part.script_may_be_at_work && part.script_may_be_at_work();
        const Seconds patience = may_be_reset ? context.settings.quiet_time : Seconds(0);
        const bool guards_job = (invitation.purpose == Purpose::JobStart || is_asked_for(invitation)) &&
                                any_in(invitation.jobs, [](const slurm::Job& job) { return !job.is_lone(); });
        act::weigh_faults(context, dialer, checked,
                          {.job = part.record->job, .patience = patience, .guards_job = guards_job});
    }
    if (part.level >= Level::Pairs) {
        Findings untested = node::unpaired_ports(checked, invitation.obstacle);
        context.settings.grade(untested);
        append(checked.findings, untested);
    }
    name_and_sort(checked.findings, context.node);
    return checked;
}

Finding why_no_verdict(const rpc::Channel& driver, const std::string& name) {
    if (driver.open()) return code::check_timeout(fmt::format("no verdict came from {} in time", name));
    return code::peer_absent(fmt::format("the driver {} left before its verdict: {}", name, driver.why_closed()));
}

MemberResult act_without_driver(const node::CheckContext& context, const NodeInfo& info, const Part& part,
                                Record& record, node::Recorder& recorder) {
    const std::optional<act::JobCase> job = part.job ? std::optional(part.job()) : std::nullopt;
    const auto scheduler = context.machine->open_slurm(context.start + context.budget.last_order);
    const act::Plan plan = act::act_alone(*scheduler, info, job, record, recorder);
    return MemberResult{.stopped = act::is_stopped(record.actions),
                        .lines = act::owner_message(act::faults_to_tell(plan.faults, false), record.actions)};
}

}  // namespace

PartResult take_part(const node::CheckContext& context, rpc::Dialer& dialer, const Invitation& invitation,
                     rpc::Channel& driver, const Part& part) {
    const bool is_checked = part.level != Level::Off;
    const bool is_paired = part.level >= Level::Pairs && !invitation.obstacle;
    node::CheckResult checked = is_checked ? check_own_node(context, dialer, invitation, part) : node::CheckResult();
    NodeInfo info = node::node_info_of(context, checked);
    if (part.record) append(info.findings, context.site->findings());
    name_and_sort(info.findings, context.node);
    if (!is_paired) info.ports.clear();
    // A port that is known to be bad would only cast doubt on its partners. But a job may use one that still works.
    erase_where(info.ports, [&](const PortInfo& port) {
        const bool is_on_trial = invitation.driver == context.node && contains(invitation.on_trial, port.name);
        const auto rules_it_out = [&](const OpenFault& fault) {
            return fault.is_accepted() && fault.finding().port == port.name &&
                   (invitation.jobs.empty() || fault.finding().life().stops_traffic);
        };
        return invitation.purpose != Purpose::Sweep && !is_on_trial && any_in(checked.state.faults, rules_it_out);
    });
    info.facts.known_to_owner = part.known_to_owner;
    if (is_asked_for(invitation)) {
        for (PortInfo& port : info.ports) port.use = std::max(port.use, Use::Expected);
        const auto is_up = [](const Port& port) { return port.checked && port.active(); };
        info.active_ports = static_cast<unsigned>(count_where(checked.ports(), is_up));
    }
    // Slurm's topology often joins several switches, and a measurement must not load the links between them.
    if (info.ports.size() == 1 && info.ports[0].declared_leaf.empty() && invitation.purpose != Purpose::LineRate)
        info.ports[0].declared_leaf = node::leaf_by_topology(context, checked);
    info.is_witness = invitation.purpose == Purpose::Witness;
    rpc::answer(driver, Offer{is_checked ? std::optional(info) : std::nullopt, part.begun});

    node::Recorder recorder(context);
    Record record = part.record.value_or(Record());
    record.level = is_paired ? part.level : Level::Local;
    record.ports = checked.counted_ports();
    if (invitation.purpose == Purpose::JobStart) record.addresses = addresses_of(info);
    record.findings = checked.findings;
    bool has_adopted = false;
    const auto take_in = [&](const MemberResult& share) {
        record.findings = checked.findings;
        append(record.findings, share.findings);
        if (part.is_old) erase_where(record.findings, part.is_old);
        // The first fault is taken for the cause of a drain.
        std::stable_partition(record.findings.begin(), record.findings.end(),
                              [&](const Finding& one) { return !judge::is_accepted(checked.state.faults, one); });
        record.actions = share.actions;
        record.exchanges = share.exchanges;
        if (!part.record || std::exchange(has_adopted, true)) return;
        recorder.adopt(share.carryover, info, checked.state);
        append(info.facts.faults, share.carryover.convictions);
        for (const OpenFault& conviction : share.carryover.convictions) {
            if (conviction.is_shared()) act::have_told(context, dialer, {conviction.finding(), conviction.sharers});
        }
    };
    const auto store = [&](const MemberResult& draft) {
        take_in(draft);
        if (part.record) recorder.store(record);
    };
    const std::optional<MemberResult> share =
        follow_orders(driver,
                      OwnPorts(*context.machine, info, std::move(checked.endpoints), checked.ports(),
                               invitation.purpose == Purpose::MidJob),
                      store, part.last_order);

    PartResult result{.share = share.value_or(MemberResult()), .heard_driver = share.has_value()};
    result.ports = checked.ports();
    if (!part.record || !is_checked) return result;
    if (share) {
        take_in(*share);
        recorder.note_reason(share->carryover.reason);
    } else {
        record.findings.push_back(why_no_verdict(driver, invitation.driver));
        driver.close("given up");
        result.share = act_without_driver(context, info, part, record, recorder);
    }
    result.record = recorder.finish(record);
    node::log_lines_of(*result.record);
    return result;
}

void lend_ports(const node::CheckContext& context, rpc::Dialer& dialer, const Invitation& invitation,
                rpc::Channel& driver) {
    node::CheckContext lent = context;
    if (invitation.purpose == Purpose::Witness) {
        if (context.settings.level < Level::Pairs) return rpc::refuse(driver, "its Level is below pairs");
        // A witness must come at once, and these faults take seconds to show.
        const auto is_slow = [](const OpenFault& fault) {
            return !fault.once && fault.finding().life().needs_person && fault.finding().life().stops_traffic;
        };
        if (invitation.driver != context.node &&
            any_in(context.store().read(context.node).value_or({}).faults, is_slow))
            return rpc::refuse(driver, "its adapter has failed");
    }
    if (invitation.purpose != Purpose::Sweep) lent.budget.port_recovery = Seconds(0);
    // A management packet that goes unanswered holds the adapter's worker, and so would hold an arriving job.
    if (invitation.purpose == Purpose::LineRate) lent.asks_fabric = false;
    take_part(lent, dialer, invitation, driver, Part{.last_order = Deadline::in(sane(invitation.limit))});
}

}  // namespace ibcheck::pairtest
