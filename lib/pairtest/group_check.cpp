#include "ibcheck/pairtest/group_check.hpp"

#include <fmt/core.h>

namespace ibcheck::pairtest {
namespace {

// A member works to the limit that it was given, and then needs time to say so.
constexpr Seconds grace{0.7};
// No adapter reports a dead path in less than 1.1 s.
constexpr Seconds shortest_round{1.5};

void send_release(rpc::Call& call, const MemberResult& result) {
    call.go_on(Order{.kind = Order::Kind::Release, .result = result});
}

}  // namespace

Schedule Schedule::of(const node::CheckContext& context) {
    const config::Budget& budget = context.budget;
    return {.start = context.start,
            .last_offer = context.start + budget.last_node_info,
            .last_round = context.start + budget.last_round,
            .end = context.start + budget.verdict,
            .step_limit = budget.round_step};
}

void GroupCheck::invite(const std::vector<std::string>& nodes, rpc::Peers::Presence presence,
                        const std::function<bool(const NodeInfo&)>& wanted) {
    invitation_.elapsed = now();
    invitation_.limit = order_limit();
    std::vector<rpc::Call> calls = peers_.call(nodes, rpc::Request::of(invitation_), presence);
    const auto is_own = [&](const rpc::Call* call) { return call->node() == invitation_.driver; };
    rpc::wait_for(rpc::all_of(calls), schedule_.last_offer);
    // A driver that began late still checks its own node.
    rpc::wait_for(filtered(rpc::all_of(calls), is_own), schedule_.last_round);
    for (rpc::Call& call : calls) {
        Result<Offer> offer = call.answer<Offer>();
        if (offer && offer->begun) begun_.push_back(call.node());
        if (offer && offer->info) offer->info->node = call.node();
        if (!offer) {
            absent[call.node()] = offer.error().message;
        } else if (!offer->info) {
            bystanders_.push_back(std::move(call));
        } else if (wanted && !wanted(*offer->info)) {
            send_release(call, {});
        } else {
            infos_.push_back(std::move(*offer->info));
            calls_.push_back(std::move(call));
        }
    }
}

Seconds GroupCheck::order_limit() const {
    return schedule_.end.left() + grace;
}

Seconds GroupCheck::left() const {
    return schedule_.last_round.left() - grace;
}

bool GroupCheck::is_whole() {
    const auto is_here = [](rpc::Call& call) { return call.awaits_answer() || call.channel.is_waiting(); };
    return std::all_of(calls_.begin(), calls_.end(), is_here);
}

// A member leaves a measurement when it gets a job. Its partner may be streaming to it, and stops when it is hung up
// on.
void GroupCheck::await_all_or_end(const rpc::Calls& asked, Deadline deadline) {
    const auto is_at_work = [](const rpc::Call* call) { return call->awaits_answer(); };
    while (is_whole() && any_in(asked, is_at_work) && !deadline.passed())
        rpc::advance_some(rpc::all_of(calls_), deadline);
    if (is_whole()) return;
    for (rpc::Call& call : calls_) call.end("a member has left");
}

Members::ByMember GroupCheck::ask(const ByMember& work, Seconds limit) {
    limit = std::clamp(std::min(limit, left()), Seconds(0), schedule_.step_limit);
    rpc::Calls asked;
    for (const auto& [member, piece] : work) {
        calls_[member].go_on(Order{.kind = Order::Kind::Work, .limit = limit, .work = piece});
        asked.push_back(&calls_[member]);
    }
    if (invitation_.purpose == Purpose::LineRate) {
        await_all_or_end(asked, Deadline::in(limit + grace));
    } else {
        rpc::wait_for(asked, Deadline::in(limit + grace));
    }
    ByMember answers;
    for (const auto& entry : work) {
        Result<Json::Value> answer = calls_[entry.first].answer<Json::Value>();
        if (answer) answers[entry.first] = std::move(*answer);
        if (!answer) drop(entry.first, "it stopped answering");
    }
    return answers;
}

bool GroupCheck::wait_until(Seconds time) {
    const Deadline earliest_end = schedule_.start + std::max(time, now()) + shortest_round + grace;
    if (earliest_end.at() > schedule_.last_round.at()) return false;
    sleep_until(schedule_.start + time);
    return true;
}

Findings GroupCheck::absences() const {
    std::map<std::string, std::vector<std::string>> by_cause;
    for (const auto& [node, why] : absent) by_cause["took no part: " + why].push_back(node);
    for (const rpc::Call& call : calls_) {
        if (call.failed()) by_cause["left in mid-round: " + call.channel.why_closed()].push_back(call.node());
    }
    Findings findings;
    for (const auto& [cause, nodes] : by_cause) {
        findings.push_back(code::peer_absent(fmt::format("{} {}", compress_names(nodes), cause)));
        findings.back().node = invitation_.driver;
    }
    return findings;
}

std::vector<std::string> GroupCheck::holding() {
    std::vector<std::string> nodes;
    for (std::vector<rpc::Call>* calls : {&calls_, &bystanders_}) {
        for (rpc::Call& call : *calls) {
            (void)call.channel.receive_line();  // it shows whether the node has hung up
            if (call.channel.open() && !contains(begun_, call.node())) nodes.push_back(call.node());
        }
    }
    return nodes;
}

void GroupCheck::have_stored(const std::map<size_t, MemberResult>& drafts) {
    rpc::Calls asked;
    for (const auto& [member, draft] : drafts) {
        calls_[member].go_on(Order{.kind = Order::Kind::Store, .result = draft});
        asked.push_back(&calls_[member]);
    }
    // A member whose disk is slow is not dropped, and must not keep the driver from stopping the job.
    rpc::wait_for(asked, Deadline::in(std::min(schedule_.step_limit, schedule_.end.left()) / 4));
}

void GroupCheck::release(const std::vector<MemberResult>& results, const MemberResult& of_others) {
    for (size_t member = 0; member < calls_.size(); ++member)
        send_release(calls_[member], member < results.size() ? results[member] : of_others);
    for (rpc::Call& call : bystanders_) send_release(call, of_others);
    for (std::vector<rpc::Call>* calls : {&calls_, &bystanders_}) {
        for (rpc::Call& call : *calls) call.channel.flush(schedule_.end);
    }
}

}  // namespace ibcheck::pairtest
