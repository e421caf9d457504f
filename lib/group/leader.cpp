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
Trial trial_at(const std::vector<Response>& answers, Place place) {
    return answers[place.member].trials.empty() ? Trial{} : answers[place.member].trials[place.index];
}

Trial combine(const Trial& a, const Trial& b) {
    Trial trial = b.ending > a.ending || (b.ending == a.ending && b.detail.empty()) ? b : a;
    trial.microseconds = std::min(a.microseconds, b.microseconds);
    trial.gbps = std::min(a.gbps, b.gbps);
    return trial;
}

}  // namespace

Conference::Conference(const Agenda& agenda, std::vector<Seat> seats) : agenda_(agenda) {
    for (Seat& seat : seats) {
        profiles_.push_back(std::move(seat.profile));
        channels_.push_back(std::move(seat.channel));
    }
}

std::vector<Response> Conference::ask(Step step, const Tasks& tasks) {
    const Seconds limit = std::clamp(agenda_.last_round.left() - grace, Seconds(0), agenda_.step_limit);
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
        if (answer->step != step || answer->trials.size() != count ||
            (step == Step::Prepare && answer->offers.size() != count)) {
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

Round Conference::exchange(const Pairs& pairs) {
    Tasks tasks(profiles_.size());
    std::vector<std::array<Place, 2>> places;
    for (const Pair& pair : pairs) {
        const auto place = [&](PortRef port) {
            tasks[port.member].push_back({static_cast<unsigned>(port.port), pair.pkey, pair.load, {}, {}, false});
            return Place{port.member, tasks[port.member].size() - 1};
        };
        places.push_back({place(pair.a), place(pair.b)});
    }
    const auto task_at = [&](Place place) -> Task& { return tasks[place.member][place.index]; };
    Round round;
    round.trials.assign(pairs.size(), {Ending::Passed, ""});
    // Takes in both ends' answers for the pairs that have got this far, and calls `next` for the ends of those that go
    // on.
    const auto advance = [&](const std::vector<Response>& answers, auto next) {
        for (size_t i = 0; i < pairs.size(); ++i) {
            const auto& [a, b] = places[i];
            if (round.trials[i].ending != Ending::Passed) continue;
            round.trials[i] = combine(trial_at(answers, a), trial_at(answers, b));
            if (round.trials[i].ending != Ending::Passed) continue;
            next(a, b, pairs[i].b);
            next(b, a, pairs[i].a);
        }
    };

    const std::vector<Response> prepared = ask(Step::Prepare, tasks);
    advance(prepared, [&](Place own, Place other, PortRef peer) {
        task_at(own).address = terminal_of(profiles_, peer).address;
        task_at(own).address->pkeys.clear();
        task_at(own).offer = prepared[other.member].offers[other.index];
    });
    advance(ask(Step::Connect, tasks), [&](Place own, Place, PortRef) { task_at(own).go = true; });
    for (std::vector<Task>& list : tasks) {
        for (Task& task : list) task = {task.port, 0, task.load, {}, {}, task.go};
    }
    round.began = now();
    const std::vector<Response> reports = ask(Step::Run, tasks);
    advance(reports, [](Place, Place, PortRef) {});

    for (size_t i = 0; i < pairs.size(); ++i) {
        if (!present(pairs[i].a.member) || !present(pairs[i].b.member)) round.trials[i] = {};
    }
    for (size_t member = 0; member < reports.size(); ++member) {
        for (const unsigned port : reports[member].retransmitted) {
            if (port < profiles_[member].ports.size()) round.retransmitted.insert({member, port});
        }
    }
    return round;
}

bool Conference::wait_until(Seconds time) {
    if ((agenda_.start + std::max(time, now()) + shortest_round + grace).at() > agenda_.last_round.at()) return false;
    sleep_until(agenda_.start + time);
    return true;
}

Findings Conference::absences() const {
    std::map<std::string, std::string> whereabouts;
    for (const std::string& node : agenda_.nodes) whereabouts[node] = "did not join in time";
    for (size_t member = 0; member < profiles_.size(); ++member) {
        whereabouts[profiles_[member].node] =
            present(member) ? "" : "left in mid-round: " + channels_[member].why_closed();
    }
    std::map<std::string, std::vector<std::string>> by_cause;
    for (const auto& [node, cause] : whereabouts) {
        if (!cause.empty()) by_cause[cause].push_back(node);
    }
    Findings findings;
    for (const auto& [cause, nodes] : by_cause) {
        findings.push_back(code::peer_absent(fmt::format("{} {}", compress_names(nodes), cause)));
        findings.back().node = agenda_.self;
    }
    return findings;
}

void Conference::have_stored(const std::map<size_t, Ruling>& drafts) {
    // A member whose disk is slow is not dropped, and must not keep the leader from stopping the job.
    const Deadline deadline = Deadline::in(std::min(agenda_.window / 3, agenda_.end.left() / 4));
    for (const auto& [member, draft] : drafts) channels_[member].send(Order{Step::Store, Seconds(0), {}, draft});
    for (const auto& entry : drafts) (void)channels_[entry.first].await<Response>(deadline);
}

void Conference::release(const std::vector<Ruling>& rulings) {
    for (size_t member = 0; member < channels_.size(); ++member)
        channels_[member].send(Order{Step::Release, Seconds(0), {}, rulings[member]});
    for (Channel& channel : channels_) {
        for (; !channel.sent_all() && !agenda_.end.passed(); channel.flush())
            Channel::wait_for({channel.poll_entry()}, agenda_.end);
    }
}

}  // namespace ibcheck
