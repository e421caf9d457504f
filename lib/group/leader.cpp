#include "leader.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "ibcheck/base/hostlist.hpp"

namespace ibcheck {
namespace {

// A member works to the limit that it was given, and then needs time to say so.
constexpr Seconds grace{0.7};
// A dead path takes 1.1 s to fail.
constexpr Seconds shortest_round{1.5};

// Where one end of a pair stands among its member's tasks.
struct Place {
    size_t member, index;
};

// An end that is gone says nothing, not even why.
ExchangeResult result_at(const std::vector<Response>& answers, Place place) {
    return answers[place.member].results.empty() ? ExchangeResult{} : answers[place.member].results[place.index];
}

ExchangeResult combine(const ExchangeResult& a, const ExchangeResult& b) {
    ExchangeResult result = b.status > a.status || (b.status == a.status && b.detail.empty()) ? b : a;
    result.microseconds = std::min(a.microseconds, b.microseconds);
    result.gbps = std::min(a.gbps, b.gbps);
    return result;
}

}  // namespace

Leader::Leader(const GroupParams& params, std::vector<Member> seats) : params_(params) {
    for (Member& seat : seats) {
        infos_.push_back(std::move(seat.info));
        channels_.push_back(std::move(seat.channel));
    }
}

std::vector<Response> Leader::ask(Step step, const Tasks& tasks) {
    const Seconds limit = std::clamp(params_.last_round.left() - grace, Seconds(0), params_.step_limit);
    const Deadline deadline = Deadline::in(limit + grace);
    std::vector<size_t> awaited;
    for (size_t member = 0; member < tasks.size(); ++member) {
        if (tasks[member].empty()) continue;
        channels_[member].send(Order{step, limit, tasks[member], {}});
        awaited.push_back(member);
    }
    std::vector<Response> answers(tasks.size());
    const auto heard = [&](size_t member) {
        std::optional<Response> answer = channels_[member].receive<Response>();
        if (!answer) return !present(member);
        const size_t count = tasks[member].size();
        if (answer->step != step || answer->results.size() != count ||
            (step == Step::Prepare && answer->qp_infos.size() != count)) {
            channels_[member].close("a malformed answer");
        } else {
            answers[member] = std::move(*answer);
        }
        return true;
    };
    for (bool last = false; !awaited.empty() && !last;) {
        std::vector<pollfd> entries;
        entries.reserve(awaited.size());
        for (const size_t member : awaited) entries.push_back(channels_[member].poll_entry());
        last = deadline.passed();
        const bool all_open =
            std::all_of(awaited.begin(), awaited.end(), [&](size_t member) { return present(member); });
        entries = Channel::wait_for(std::move(entries), all_open ? deadline : Deadline::in(Seconds(0)));
        std::vector<size_t> still;
        for (size_t i = 0; i < awaited.size(); ++i) {
            if (present(awaited[i]) && (entries[i].revents == 0 || !heard(awaited[i]))) still.push_back(awaited[i]);
        }
        awaited = std::move(still);
    }
    for (const size_t member : awaited) channels_[member].close("it stopped answering");
    return answers;
}

Round Leader::exchange(const Pairs& pairs) {
    Tasks tasks(infos_.size());
    std::vector<std::array<Place, 2>> places;
    for (const Pair& pair : pairs) {
        const auto place = [&](PortRef port) {
            tasks[port.member].push_back({static_cast<unsigned>(port.port), pair.pkey, pair.kind, {}, {}, false});
            return Place{port.member, tasks[port.member].size() - 1};
        };
        places.push_back({place(pair.a), place(pair.b)});
    }
    const auto task_at = [&](Place place) -> Task& { return tasks[place.member][place.index]; };
    Round round;
    round.results.assign(pairs.size(), {ExchangeStatus::Passed, ""});
    // Takes in both ends' answers for the pairs that have got this far, and calls `next` for the ends of those that go
    // on.
    const auto advance = [&](const std::vector<Response>& answers, auto next) {
        for (size_t i = 0; i < pairs.size(); ++i) {
            const auto& [a, b] = places[i];
            if (round.results[i].status != ExchangeStatus::Passed) continue;
            round.results[i] = combine(result_at(answers, a), result_at(answers, b));
            if (round.results[i].status != ExchangeStatus::Passed) continue;
            next(a, b, pairs[i].b);
            next(b, a, pairs[i].a);
        }
    };

    const std::vector<Response> prepared = ask(Step::Prepare, tasks);
    advance(prepared, [&](Place own, Place other, PortRef peer) {
        task_at(own).address = port_of(infos_, peer).address;
        task_at(own).address->pkeys.clear();
        task_at(own).qp_info = prepared[other.member].qp_infos[other.index];
    });
    advance(ask(Step::Connect, tasks), [&](Place own, Place, PortRef) { task_at(own).go = true; });
    for (std::vector<Task>& list : tasks) {
        for (Task& task : list) task = {task.port, 0, task.kind, {}, {}, task.go};
    }
    round.began = now();
    const std::vector<Response> reports = ask(Step::Run, tasks);
    advance(reports, [](Place, Place, PortRef) {});

    for (size_t i = 0; i < pairs.size(); ++i) {
        if (!present(pairs[i].a.member) || !present(pairs[i].b.member)) round.results[i] = {};
    }
    for (size_t member = 0; member < reports.size(); ++member) {
        for (const unsigned port : reports[member].retransmitted) {
            if (port < infos_[member].ports.size()) round.retransmitted.insert({member, port});
        }
    }
    return round;
}

bool Leader::wait_until(Seconds time) {
    if ((params_.start + std::max(time, now()) + shortest_round + grace).at() > params_.last_round.at()) return false;
    sleep_until(params_.start + time);
    return true;
}

Findings Leader::absences() const {
    std::map<std::string, std::string> whereabouts;
    for (const std::string& node : params_.nodes) whereabouts[node] = "did not join in time";
    for (size_t member = 0; member < infos_.size(); ++member) {
        whereabouts[infos_[member].node] =
            present(member) ? "" : "left in mid-round: " + channels_[member].why_closed();
    }
    std::map<std::string, std::vector<std::string>> by_cause;
    for (const auto& [node, cause] : whereabouts) {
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
    for (const auto& [member, draft] : drafts) channels_[member].send(Order{Step::Store, Seconds(0), {}, draft});
    for (const auto& entry : drafts) (void)channels_[entry.first].await<Response>(deadline);
}

void Leader::release(const std::vector<MemberResult>& results) {
    for (size_t member = 0; member < channels_.size(); ++member)
        channels_[member].send(Order{Step::Release, Seconds(0), {}, results[member]});
    for (Channel& channel : channels_) {
        for (; !channel.sent_all() && !params_.end.passed(); channel.flush())
            Channel::wait_for({channel.poll_entry()}, params_.end);
    }
}

}  // namespace ibcheck
