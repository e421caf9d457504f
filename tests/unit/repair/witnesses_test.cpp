#include "ibcheck/repair/witnesses.hpp"

#include <gtest/gtest.h>

#include "ibcheck/judge/drain_life.hpp"

namespace ibcheck::repair {
namespace {

using namespace std::chrono_literals;

std::string witnesses_of_n5(const std::string& text,
                            const std::function<void(std::vector<slurm::NodeStatus>&)>& change) {
    std::vector<slurm::NodeStatus> nodes;
    for (int i = 0; i < 20; ++i) nodes.push_back({.name = "n" + std::to_string(i), .idle = true});
    change(nodes);
    std::vector<std::string> best =
        rank_witnesses("n5", {.port = "mlx5_0:1", .peer = "n6"}, nodes, *config::Config::parse(text, "test"));
    best.resize(4);
    return compress_names(best);
}

TEST(Witnesses, PreferTheSameSwitchAndIdleNeighboursAndTakesNoNodeThatIsOut) {
    EXPECT_EQ(witnesses_of_n5("", [](auto&) {}), "n[2-4,7]");
    EXPECT_EQ(witnesses_of_n5("NodeName=n[5,18-19] Ports=mlx5_0 Switch=a", [](auto&) {}), "n[3-4,18-19]");
    EXPECT_EQ(witnesses_of_n5("NodeName=n4 Level=local\nNodeName=n3 Level=off",
                              [](auto& nodes) {
                                  nodes[7].down = nodes[2].powered_down = true;
                                  nodes[8].busy = true;
                              }),
              "n[0-1,8-9]");
}

TEST(Witnesses, PutsALoadOnABusyNodeOnlyForAPerson) {
    const std::vector<slurm::NodeStatus> nodes{
        {.name = "n1"}, {.name = "n2", .busy = true}, {.name = "n3", .idle = true}};
    using Names = std::vector<std::string>;
    EXPECT_EQ(rank_witnesses("n1", {.load = Seconds(5)}, nodes, {}), Names{"n3"});
    EXPECT_EQ(rank_witnesses("n1", {.load = Seconds(5), .allows_load = true}, nodes, {}), (Names{"n3", "n2"}));
}

TEST(FollowUp, IsDueOnceInTenMinutesForAPortAndForFlakinessOnlyTheSecondTime) {
    State state;
    const WallTime now = wall_now();
    EXPECT_TRUE(judge::claim_follow_up(state, {.port = "a"}, now));
    EXPECT_FALSE(judge::claim_follow_up(state, {.port = "a"}, now + 9min));
    EXPECT_TRUE(judge::claim_follow_up(state, {.port = "a"}, now + 10min));
    EXPECT_FALSE(judge::claim_follow_up(state, {.port = "b", .flaky_once = true}, now));
    EXPECT_FALSE(judge::claim_follow_up(state, {.port = "b", .flaky_once = true}, now + 25h));
    EXPECT_TRUE(judge::claim_follow_up(state, {.port = "b", .flaky_once = true}, now + 26h));
}

}  // namespace
}  // namespace ibcheck::repair
