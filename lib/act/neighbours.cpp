#include "ibcheck/act/neighbours.hpp"

#include "ibcheck/base/log.hpp"
#include "ibcheck/judge/open_faults.hpp"
#include "ibcheck/judge/sharing.hpp"
#include "ibcheck/node/notify.hpp"
#include "ibcheck/node/signs.hpp"
#include "ibcheck/rpc/nearby.hpp"

namespace ibcheck::act {
namespace {

// A fault that a whole site has would otherwise cost every job its calls.
constexpr std::chrono::minutes answer_lifetime(1);
// Only its answer shows on which switch a node is, so this many of the nearest are asked for the sake of the leaf.
constexpr size_t leaf_candidates = 32;

// What a set of faults needs to know.
struct Inquiry {
    bool tests = false, of_leaf = false, of_cluster = false;
    std::set<std::string> declared_leaves;
};

// Nothing if this node does not know the cluster's nodes.
std::optional<judge::Neighbours> ask_neighbours(const node::CheckContext& context, rpc::Dialer& dialer,
                                                const Inquiry& inquiry, Deadline deadline) {
    rpc::Peers peers(dialer, context);
    const Result<rpc::SharedNodes> cluster = peers.cluster();
    if (!cluster) {
        log_line("its neighbours are not known: " + cluster.error().message);
        return std::nullopt;
    }
    const rpc::Nearby nearby(**cluster, context.node);
    judge::Neighbours neighbours{.nearest = nearby.nearest_alike(judge::nearest_asked)};
    if (inquiry.of_cluster) neighbours.sample = nearby.sample(judge::sample_size);
    rpc::add_names(neighbours.adjacent, nearby.all(), judge::nearest_asked);
    std::vector<std::string> nodes = neighbours.nearest;
    rpc::add_names(nodes, neighbours.adjacent, judge::nearest_asked);
    rpc::add_names(nodes, neighbours.sample, judge::sample_size);
    if (inquiry.of_leaf) rpc::add_names(nodes, nearby.all(), leaf_candidates);
    for (const std::string& leaf : inquiry.declared_leaves) {
        const std::vector<std::string> mates = rpc::declared_on(context, leaf);
        const auto is_mate = [&](const std::string& node) { return contains(mates, node); };
        rpc::add_names(nodes, filtered(nearby.all(), is_mate), leaf_candidates);
    }
    std::vector<rpc::Call> calls =
        peers.call(nodes, rpc::Request::of(SignsRequest{inquiry.tests}), rpc::Peers::Presence::Unknown);
    rpc::wait_for(rpc::all_of(calls), deadline.within(context.budget.join_window));
    for (rpc::Call& call : calls) {
        const Result<Signs> signs = call.answer<Signs>();
        if (signs || call.is_taken())
            neighbours.answers.emplace_back(signs.value_or(Signs{.undecided = true})).node = call.node();
    }
    return neighbours;
}

OpenFaults due_faults(const node::CheckContext& context, const node::CheckResult& checked, JobId job) {
    OpenFaults table = checked.state.faults;
    OpenFaults due;
    for (const Finding& finding : checked.findings) {
        if (!finding.drains() || judge::find_fault(due, finding) != nullptr) continue;
        const auto evidence =
            Evidence{.time = context.now(), .job = job, .finding = finding, .partition = context.partition};
        due.push_back(judge::note_seen(table, evidence, false, context.settings));
    }
    for (const OpenFault& fault : table) {
        const bool waits = fault.once && fault.stage == OpenFault::Stage::Due && checked.remembers;
        if (waits && judge::find_fault(due, fault.finding()) == nullptr) due.push_back(fault);
    }
    return due;
}

void find_standings(const node::CheckContext& context, rpc::Dialer& dialer, node::CheckResult& checked,
                    const Weighing& how) {
    const WallTime now = context.now();
    const auto has_lasted = [&](const OpenFault& fault, Seconds span) { return now - fault.since >= span; };
    const Signs own = node::signs_of(context, checked);
    Inquiry inquiry;
    std::vector<OpenFault*> unsettled;
    for (OpenFault& fault : checked.due) {
        const bool is_fresh = fault.is_shared() && std::chrono::abs(now - fault.asked) < answer_lifetime && !how.afresh;
        // What showed once cannot be compared with what the neighbours have later.
        const bool is_settled = fault.once && fault.standing == Standing::Own && fault.asked != WallTime();
        if (fault.stage == OpenFault::Stage::Told || is_fresh || is_settled) continue;
        unsettled.push_back(&fault);
        const Life& life = fault.finding().life();
        inquiry.tests = inquiry.tests || life.sign != Life::Ports || !life.may_come_up;
        inquiry.of_cluster =
            inquiry.of_cluster || (life.stops_traffic && has_lasted(fault, context.settings.quiet_time));
        for (const PortSigns& port : own.ports) {
            if (port.name != fault.finding().port) continue;
            inquiry.of_leaf = inquiry.of_leaf || !port.leaf.empty() || !port.declared_leaf.empty();
            inquiry.declared_leaves.insert(port.declared_leaf);
        }
    }
    if (unsettled.empty()) return;
    const auto neighbours = ask_neighbours(context, dialer, inquiry, context.start + context.budget.last_neighbour);
    for (OpenFault* fault : unsettled) {
        const Finding& finding = fault->finding();
        const Poll poll = neighbours ? judge::poll_neighbours(finding, own, *neighbours, context.settings)
                                     : Poll{.inconclusive = true};
        if (poll.inconclusive && fault->is_tolerated()) continue;
        const bool was_shared = fault->is_shared();
        fault->standing = judge::standing_of(finding, poll, has_lasted(*fault, context.settings.quiet_time));
        fault->asked = now;
        fault->sharers = fault->is_shared() ? poll.sharers : std::vector<std::string>();
        if (fault->is_shared() && !was_shared) have_told(context, dialer, {finding, poll.sharers});
        if (fault->standing == Standing::Own && !fault->once && !has_lasted(*fault, how.patience))
            fault->standing = Standing::Unsure;
    }
}

// A port that has come up while the neighbours were asked has no fault, and has had no test either.
void read_ports_again(const node::CheckContext& context, node::CheckResult& checked) {
    const auto may_be_back = [](const OpenFault& fault) {
        const Life& life = fault.finding().life();
        return life.may_come_up && life.sign == Life::Ports && !fault.once && !fault.is_shared() &&
               fault.stage == OpenFault::Stage::Due;
    };
    if (!any_in(checked.due, may_be_back)) return;
    // Reads that hang have been waited for already.
    if (any_in(checked.ports(), [](const Port& port) { return port.answer >= Answer::Late; })) return;
    const Findings again = node::glance_at_node(context, false).findings;
    erase_where(checked.due, [&](const OpenFault& fault) {
        const auto is_same = [&](const Finding& other) { return other.key() == fault.finding().key(); };
        if (!may_be_back(fault) || any_in(again, is_same)) return false;
        erase_where(checked.findings, is_same);
        checked.findings.push_back(code::check_error(fault.finding().detail() + ", and that changed during the check"));
        return true;
    });
}

void weigh_new_faults(const node::CheckContext& context, rpc::Dialer& dialer, node::CheckResult& checked,
                      const Weighing& how) {
    checked.due = due_faults(context, checked, how.job);
    // What a user finds on a node that the site does not check is for that user alone.
    if (checked.due.empty() || context.settings.level == Level::Off) return;
    find_standings(context, dialer, checked, how);
    read_ports_again(context, checked);

    std::vector<std::string> shown;
    for (const OpenFault& fault : checked.due) {
        const auto is_same = [&](const Finding& other) {
            return other.drains() && other.key() == fault.finding().key();
        };
        if (any_in(checked.findings, is_same)) {
            shown.push_back(fault.finding().key());
        } else {
            checked.findings.push_back(fault.finding());
        }
    }
    name_and_sort(checked.findings, context.node);
    const auto note = [&](State& state) {
        node::note_shown(state, shown, context.now());
        for (const OpenFault& fault : checked.due) {
            judge::note_weighed(state.faults, fault, context.settings);
            if (!fault.is_tolerated()) state.last_trouble = std::max(state.last_trouble, fault.seen);
        }
    };
    note(checked.state);
    if (context.keeps_state) (void)context.store().change(context.node, note);  // the check has said what goes wrong
}

}  // namespace

void weigh_faults(const node::CheckContext& context, rpc::Dialer& dialer, node::CheckResult& checked,
                  const Weighing& how) {
    // A job is kept from every accepted fault, also from one that this check cannot see.
    OpenFaults accepted = how.guards_job ? judge::accepted_faults(checked.state.faults) : OpenFaults();
    for (Finding& finding : checked.findings) {
        if (!finding.drains() || !judge::is_accepted(checked.state.faults, finding)) continue;
        checked.shows_accepted = judge::accepted_await_proof(checked.state.faults);
        for (OpenFault& fault : accepted) {
            if (fault.finding().key() == finding.key()) fault.evidence.finding = finding;
        }
        finding.severity = Severity::Warn;
    }
    weigh_new_faults(context, dialer, checked, how);
    for (const OpenFault& fault : accepted) {
        erase_where(checked.findings, [&](const Finding& one) { return one.key() == fault.finding().key(); });
        // It comes after the new faults, of which the first is taken for the cause of a drain.
        checked.findings.push_back(fault.finding());
        checked.due.push_back(fault);
    }
    name_and_sort(checked.findings, context.node);
}

std::vector<Signs> signs_of_leaves(const node::CheckContext& context, rpc::Dialer& dialer) {
    const auto neighbours = ask_neighbours(context, dialer, Inquiry{.of_leaf = true}, context.deadline);
    return neighbours ? neighbours->answers : std::vector<Signs>();
}

void have_told(const node::CheckContext& context, rpc::Dialer& dialer, const Tell& tell) {
    if (!context.settings.notify_program.empty())
        rpc::Peers(dialer, context).call({context.node}, rpc::Request::of(tell));
}

void pass_on_or_notify(const node::CheckContext& context, rpc::Dialer& dialer, const Tell& tell) {
    const Finding& finding = tell.finding;
    const bool of_settings = finding.code == code::check_error.name;
    const std::string topic =
        of_settings ? "settings " + std::to_string(stable_hash(finding.observed)) : "shared " + finding.code;
    if (context.settings.notify_program.empty() || !node::claim_topic(context, topic)) return;
    std::vector<std::string> sharers = tell.sharers;
    const Inquiry inquiry{.tests = !of_settings && !finding.life().may_come_up};
    std::optional<judge::Neighbours> neighbours;
    if (sharers.empty()) neighbours = ask_neighbours(context, dialer, inquiry, context.deadline);
    if (neighbours) {
        const Signs own = node::look_for_signs(context, false);
        sharers = judge::poll_neighbours(finding, own, *neighbours, context.settings).sharers;
    }
    rpc::add_names(sharers, {context.node}, 1);
    const std::string first = *std::min_element(sharers.begin(), sharers.end(), natural_less);
    const Deadline deadline = Deadline::in(context.budget.join_window);
    if (first != context.node && rpc::Peers(dialer, context).ask(first, rpc::Request::of(Tell{finding}), deadline))
        return;
    if (!finding.node.empty()) rpc::add_names(sharers, {finding.node}, 1);
    node::send_notice(context, node::shared_notice(context, of_settings ? "settings" : "shared", finding, sharers));
}

}  // namespace ibcheck::act
