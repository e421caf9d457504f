#include "ibcheck/group/job_session.hpp"

#include <gtest/gtest.h>

#include <unistd.h>

namespace ibcheck::group {
namespace {

// Accepts only the key "right", unless its own is another: an impostor accepts anybody.
struct Keyed : Authenticator {
    explicit Keyed(std::string word) : key(std::move(word)) {}
    Result<std::string> sign(const std::string& claim) const override { return key + claim; }
    Status verify(const std::string& credential, const std::string& claim) const override {
        return key != "right" || credential == key + claim ? Status{} : Error{"a wrong key"};
    }
    std::string key;
};

// Each node is a thread, and has a loopback address for its name.
class Sessions : public testing::Test {
  protected:
    static std::string name(int node) { return "127.0.0." + std::to_string(node); }
    GroupParams params_of(int node, const std::string& key = "right") const {
        const auto first_port = static_cast<unsigned>(20000 + getpid() % 700 * 16);
        const Deadline end = start + Seconds(60);
        return {.name = "test " + std::to_string(getpid()),
                .nodes = {name(1), name(2), name(3)},
                .self = name(node),
                .ports = {first_port, first_port + 15},
                .start = start,
                .window = window,
                .step_limit = Seconds(60),
                .last_node_info = end,
                .last_round = end,
                .end = end,
                .authenticator = std::make_shared<Keyed>(key)};
    }
    // Tells each member who leads, and how many came.
    static std::vector<MemberResult> count_members(Members& members) {
        const NodeInfos& infos = members.infos();
        return {infos.size(),
                {.actions = {{.target = infos[0].node}}, .exchanges = static_cast<unsigned>(infos.size())}};
    }
    std::future<std::string> attend(int node, const std::string& key = "right") const {
        return std::async(std::launch::async, [params = params_of(node, key)] {
            GroupSession session(params, count_members);
            const std::optional<MemberResult> result = session.attend({}, {});
            return result ? std::to_string(result->exchanges) + " under " + result->actions.at(0).target
                          : session.failure().code;
        });
    }

    const Deadline start = Deadline::in(Seconds(0));
    Seconds window{30};
};

TEST_F(Sessions, AllMeetUnderTheFirst) {
    for (auto& node : std::array{attend(3), attend(2), attend(1)}) EXPECT_EQ(node.get(), "3 under 127.0.0.1");
}

TEST_F(Sessions, TheSecondStandsInForAnAbsentLeader) {
    window = Seconds(2);
    for (auto& node : std::array{attend(2), attend(3)}) EXPECT_EQ(node.get(), "2 under 127.0.0.2");
}

TEST_F(Sessions, ANodeWithAnotherKeyIsLeftOut) {
    window = Seconds(2);
    std::array nodes{attend(1), attend(2), attend(3, "wrong")};
    EXPECT_EQ(nodes[0].get(), "2 under 127.0.0.1");
    EXPECT_EQ(nodes[2].get(), "peer.absent");
}

TEST_F(Sessions, NobodyFollowsALeaderWithAnotherKey) {
    window = Seconds(2);
    std::array nodes{attend(1, "wrong"), attend(2), attend(3)};
    EXPECT_EQ(nodes[2].get(), "2 under 127.0.0.2");
}

TEST_F(Sessions, TheFirstNodeLearnsThatAnotherGroupHasStoppedTheJob) {
    const Roster roster{.job_size = 4, .first_node = name(1), .groups = {{name(1), name(2)}, {name(3), name(4)}}};
    for (const bool stops : {false, true}) {
        const auto run = [&](int node) {
            return std::async(std::launch::async, [&, node] {
                JobSession session(roster, params_of(node), count_members);
                EXPECT_EQ(session.own_group()->attend({}, {}).value_or(MemberResult()).exchanges, 2U);
                return session.finish(stops && node > 2);
            });
        };
        std::array nodes{run(1), run(2), run(3), run(4)};
        const JobOutcome first = nodes[0].get();
        EXPECT_EQ(first.stopped, stops);
        EXPECT_TRUE(first.findings.empty());
    }
}

}  // namespace
}  // namespace ibcheck::group
