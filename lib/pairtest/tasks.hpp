// The work that a leader gives its members for one round, in three steps, and their answers.
#pragma once

#include "ibcheck/base/json.hpp"
#include "ibcheck/model/exchange.hpp"

namespace ibcheck::pairtest {

enum class Step { Prepare, Connect, Run };
constexpr auto names(Step) {
    return std::array{"prepare", "connect", "run"};
}

// One end of one pair. Every step of a round lists a member's tasks in the same order.
struct Task {
    // To prepare.
    unsigned port = 0, pkey = 0;
    TestKind kind = TestKind::Check;
    // To connect.
    std::optional<Address> address;
    std::optional<QpInfo> qp_info;
    // To run: both ends are ready.
    bool go = false;
};

template <class Visit>
void fields(Visit& visit, Task& task) {
    visit.sparse("port", task.port);
    visit.sparse("pkey", task.pkey);
    visit("kind", task.kind);
    visit.sparse("address", task.address);
    visit.sparse("qp", task.qp_info);
    visit.sparse("go", task.go);
}

struct StepWork {
    Step step = Step::Prepare;
    std::vector<Task> tasks;
};

template <class Visit>
void fields(Visit& visit, StepWork& work) {
    visit("step", work.step);
    visit("tasks", work.tasks);
}

struct StepAnswer {
    std::vector<ExchangeResult> results;  // one for each task
    std::vector<QpInfo> qp_infos;         // likewise, after preparing
    std::vector<unsigned> retransmitted;
};

template <class Visit>
void fields(Visit& visit, StepAnswer& answer) {
    visit("results", answer.results);
    visit.sparse("qps", answer.qp_infos);
    visit.sparse("retransmitted", answer.retransmitted);
}

}  // namespace ibcheck::pairtest
