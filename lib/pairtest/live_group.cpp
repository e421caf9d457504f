#include "ibcheck/pairtest/live_group.hpp"

#include "tasks.hpp"

namespace ibcheck::pairtest {
namespace {

using Tasks = std::vector<std::vector<Task>>;  // for each member

// Where one end of a pair stands among its member's tasks.
struct Place {
    size_t member, index;
};

// An end whose member has left counts as Aborted, with no detail.
ExchangeResult result_at(const std::vector<StepAnswer>& answers, Place place) {
    return answers[place.member].results.empty() ? ExchangeResult{} : answers[place.member].results[place.index];
}

ExchangeResult combine(const ExchangeResult& a, const ExchangeResult& b) {
    ExchangeResult result = b.status > a.status || (b.status == a.status && b.detail.empty()) ? b : a;
    result.speed = {std::min(a.speed.microseconds, b.speed.microseconds), std::min(a.speed.gbps, b.speed.gbps)};
    return result;
}

// A member that does not answer properly is dropped, and its answer is empty.
std::vector<StepAnswer> ask(group::Members& members, Step step, const Tasks& tasks) {
    group::Members::ByMember work;
    for (size_t member = 0; member < tasks.size(); ++member) {
        if (!tasks[member].empty()) work[member] = to_json(StepWork{step, tasks[member]});
    }
    std::vector<StepAnswer> answers(tasks.size());
    for (const auto& [member, json] : members.ask(work)) {
        const Result<StepAnswer> answer = from_json<StepAnswer>(json);
        const size_t count = tasks[member].size();
        const bool whole =
            answer && answer->results.size() == count && (step != Step::Prepare || answer->qp_infos.size() == count);
        whole ? void(answers[member] = *answer) : members.drop(member, "a malformed answer");
    }
    return answers;
}

}  // namespace

Round LiveGroup::exchange(const Pairs& pairs) {
    Tasks tasks(infos().size());
    std::vector<std::array<Place, 2>> places;
    for (const Pair& pair : pairs) {
        const auto place = [&](PortRef port) {
            tasks[port.member].push_back(
                {.port = static_cast<unsigned>(port.port), .pkey = pair.pkey, .kind = pair.kind});
            return Place{port.member, tasks[port.member].size() - 1};
        };
        places.push_back({place(pair.a), place(pair.b)});
    }
    const auto task_at = [&](Place place) -> Task& { return tasks[place.member][place.index]; };
    Round round;
    round.results.assign(pairs.size(), {ExchangeStatus::Passed});
    // Takes in both ends' answers for the pairs that have got this far, and calls `next` for the ends of those that go
    // on.
    const auto advance = [&](const std::vector<StepAnswer>& answers, auto next) {
        for (size_t i = 0; i < pairs.size(); ++i) {
            const auto& [a, b] = places[i];
            if (round.results[i].status != ExchangeStatus::Passed) continue;
            round.results[i] = combine(result_at(answers, a), result_at(answers, b));
            if (round.results[i].status != ExchangeStatus::Passed) continue;
            next(a, b, pairs[i].b);
            next(b, a, pairs[i].a);
        }
    };

    const std::vector<StepAnswer> prepared = ask(members_, Step::Prepare, tasks);
    advance(prepared, [&](Place own, Place other, PortRef peer) {
        task_at(own).address = port_of(infos(), peer).address;
        task_at(own).address->pkeys.clear();
        task_at(own).qp_info = prepared[other.member].qp_infos[other.index];
    });
    advance(ask(members_, Step::Connect, tasks), [&](Place own, Place, PortRef) { task_at(own).go = true; });
    for (std::vector<Task>& list : tasks) {
        for (Task& task : list) task = {.port = task.port, .kind = task.kind, .go = task.go};
    }
    round.began = now();
    const std::vector<StepAnswer> reports = ask(members_, Step::Run, tasks);
    advance(reports, [](Place, Place, PortRef) {});

    for (size_t i = 0; i < pairs.size(); ++i) {
        if (!present(pairs[i].a.member) || !present(pairs[i].b.member)) round.results[i] = {};
    }
    for (size_t member = 0; member < reports.size(); ++member) {
        for (const unsigned port : reports[member].retransmitted) {
            if (port < infos()[member].ports.size()) round.retransmitted.insert({member, port});
        }
    }
    return round;
}

}  // namespace ibcheck::pairtest
