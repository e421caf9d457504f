// A job on n1 to n4 of six nodes, all enforcing and with one active port, for the tests of deciding and acting.
#pragma once

#include <gtest/gtest.h>

#include "fakes/fake_scheduler.hpp"
#include "ibcheck/act/decision.hpp"

namespace ibcheck::act {

class Acting : public testing::Test {
  protected:
    static constexpr const char* rail = "mlx5_0:1";

    Acting() {
        resize(4);
        situation.time = wall_now();
        situation.found_in = 42;
    }

    void resize(size_t nodes) {
        situation.nodes.assign(nodes, NodeCase());
        for (size_t i = 0; i < nodes; ++i) {
            NodeCase& one = situation.nodes[i];
            one.name = "n" + std::to_string(i + 1);
            one.facts.mode = Mode::Enforce;
            one.facts.max_requeues = 2;
        }
        situation.job =
            JobCase{.id = 42, .attempt = 0, .nodes = "n[1-" + std::to_string(nodes) + "]", .partition = "lab"};
    }

    NodeCase& node(size_t number) { return situation.nodes.at(number - 1); }

    static Finding on(size_t number, const Code& kind) {
        Finding finding = kind("seen", "wanted");
        finding.node = "n" + std::to_string(number);
        finding.port = rail;
        return finding;
    }

    // What the node found alone.
    OpenFault& found(size_t number, const Code& kind, Standing standing = Standing::Own) {
        const Evidence evidence{.time = situation.time, .job = 42, .finding = on(number, kind)};
        OpenFault& fault = node(number).facts.faults.emplace_back(OpenFault::of(evidence, false));
        fault.standing = standing;
        return fault;
    }
    void broken(size_t from, size_t to) {
        Finding& finding = situation.between.emplace_back(on(from, code::path_broken));
        finding.peer = node(to).name;
    }

    void set_cap(double nodes) {
        for (NodeCase& one : situation.nodes) one.facts.max_drained = {nodes, false};
    }

    // "drain n2 done, requeue 42 done"
    static std::string words(const Actions& actions) {
        std::vector<std::string> all;
        for (const Action& action : actions)
            all.push_back(join({name_of(action.kind), action.target, name_of(action.outcome)}, " "));
        return join(all, ", ");
    }

    Situation situation;
    FakeScheduler slurm;
};

}  // namespace ibcheck::act
