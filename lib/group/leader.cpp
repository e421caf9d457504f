#include "leader.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "ibcheck/base/hostlist.hpp"

namespace ibcheck::group {
namespace {

// A member works to the limit that it was given, and then needs time to say so.
constexpr Seconds grace{0.7};
// No adapter reports a dead path in less than 1.1 s.
constexpr Seconds shortest_round{1.5};

}  // namespace

Leader::Leader(const GroupParams& params, std::vector<Member> members) : params_(params) {
    for (Member& member : members) {
        infos_.push_back(std::move(member.info));
        channels_.push_back(std::move(member.channel));
    }
}

Seconds Leader::left() const {
    return params_.last_round.left() - grace;
}

Members::ByMember Leader::ask(const ByMember& work, Seconds limit) {
    limit = std::clamp(std::min(limit, left()), Seconds(0), params_.step_limit);
    const Deadline deadline = Deadline::in(limit + grace);
    std::vector<size_t> awaited;
    for (const auto& [member, piece] : work) {
        channels_[member].send(Order{.kind = Order::Kind::Work, .limit = limit, .work = piece});
        if (present(member)) awaited.push_back(member);
    }
    ByMember answers;
    for (bool last = false; !awaited.empty() && !last;) {
        std::vector<pollfd> entries;
        for (const size_t member : awaited) entries.push_back(channels_[member].poll_entry());
        last = deadline.passed();
        entries = Channel::wait_for(std::move(entries), deadline);
        for (size_t i = 0; i < awaited.size(); ++i) {
            auto answer = entries[i].revents == 0 ? std::nullopt : channels_[awaited[i]].receive<Json::Value>();
            if (answer) answers[awaited[i]] = std::move(*answer);
        }
        erase_where(awaited, [&](size_t member) { return !present(member) || answers.count(member) > 0; });
    }
    for (const size_t member : awaited) drop(member, "it stopped answering");
    return answers;
}

bool Leader::wait_until(Seconds time) {
    if ((params_.start + std::max(time, now()) + shortest_round + grace).at() > params_.last_round.at()) return false;
    sleep_until(params_.start + time);
    return true;
}

Findings Leader::absences() const {
    std::map<std::string, std::string> why_absent;
    for (const std::string& node : params_.nodes) why_absent[node] = "did not join in time";
    for (size_t member = 0; member < infos_.size(); ++member)
        why_absent[infos_[member].node] = present(member) ? "" : "left in mid-round: " + channels_[member].why_closed();
    std::map<std::string, std::vector<std::string>> by_cause;
    for (const auto& [node, cause] : why_absent) {
        if (!cause.empty()) by_cause[cause].push_back(node);
    }
    Findings findings;
    for (const auto& [cause, nodes] : by_cause) {
        findings.push_back(code::peer_absent(fmt::format("{} {}", compress_names(nodes), cause)));
        findings.back().node = params_.self;
    }
    return findings;
}

void Leader::have_stored(const std::map<size_t, MemberResult>& drafts) {
    // A member whose disk is slow is not dropped, and must not keep the leader from stopping the job.
    const Deadline deadline = Deadline::in(std::min(params_.window / 3, params_.end.left() / 4));
    for (const auto& [member, draft] : drafts) {
        if (channels_[member].can(can_store))
            channels_[member].send(Order{.kind = Order::Kind::Store, .result = draft});
    }
    for (const auto& entry : drafts) {
        if (channels_[entry.first].can(can_store)) (void)channels_[entry.first].await<Json::Value>(deadline);
    }
}

void Leader::release(const std::vector<MemberResult>& results) {
    for (size_t member = 0; member < channels_.size(); ++member)
        channels_[member].send(Order{.kind = Order::Kind::Release, .result = results[member]});
    for (Channel& channel : channels_) {
        for (; !channel.sent_all() && !params_.end.passed(); channel.flush())
            Channel::wait_for({channel.poll_entry()}, params_.end);
    }
}

std::optional<MemberResult> follow_leader(Channel& channel, const MemberRole& role, Deadline deadline) {
    while (const std::optional<Order> order = channel.await<Order>(deadline)) {
        if (order->kind == Order::Kind::Release) return order->result;
        if (order->kind == Order::Kind::Store) role.store(order->result);
        const std::optional<Json::Value> answer =
            order->kind == Order::Kind::Store
                ? Json::Value(Json::objectValue)
                : role.work(order->work, deadline.within(std::max(order->limit, Seconds(0))));
        answer ? channel.send(*answer) : channel.close("a malformed order");
    }
    return std::nullopt;
}

}  // namespace ibcheck::group
