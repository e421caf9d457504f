#include "ibcheck/pairtest/isolation.hpp"

#include <gmock/gmock.h>

#include "fakes/scripted_group.hpp"

namespace ibcheck::pairtest {
namespace {

using testing::StartsWith;

// A job of n0 and n1 in a cluster of eight, whose switches are unknown. n0 reaches nobody.
class Isolation : public testing::Test {
  protected:
    Isolation() {
        group.outside = "------";
        group.borrowed.everyone = true;
        group.fails([](const Pair& pair) { return Scripted::has(pair, 0); });
    }
    judge::Conviction conviction() { return test_pairs(group, Level::Pairs, 1).convictions.at({0, 0}); }

    Scripted group{"--"};
};

TEST_F(Isolation, ConvictsAPortThatFailsAgainstEverybody) {
    EXPECT_EQ(group.verdict(), "fault pair.unreachable n0");
}

TEST_F(Isolation, EndsAtOnePassWithAnybody) {
    group.fails([](const Pair& pair) { return Scripted::has(pair, 0) != Scripted::has(pair, 7); });
    EXPECT_THAT(group.verdict(), StartsWith("fault path.broken"));
}

TEST_F(Isolation, NeedsTwoThatPassWithEachOther) {
    group.fails([](const Pair&) { return true; });
    EXPECT_THAT(group.verdict(), StartsWith("fault path.broken"));
}

TEST_F(Isolation, IsInconclusiveWhileOtherPathsAreBroken) {
    group.fails([](const Pair& pair) { return Scripted::has(pair, 0) || (pair.a.member == 5 && pair.b.member == 6); });
    EXPECT_TRUE(conviction().poll.inconclusive);
}

TEST_F(Isolation, EndsAtAPassWithAnotherAdapterOfItsOwnNode) {
    PortInfo& second = group.members[0].ports.emplace_back(group.members[0].ports[0]);
    second.name = second.adapter = "second";
    second.rail = 1;
    for (NodeInfo& info : group.members) {
        for (PortInfo& port : info.ports) port.routed = false;
    }
    group.fails([](const Pair& pair) {
        return (pair.a == PortRef{0, 0} || pair.b == PortRef{0, 0}) && pair.a.member != pair.b.member;
    });
    EXPECT_THAT(group.verdict(), testing::Not(testing::HasSubstr("pair.unreachable")));
}

TEST_F(Isolation, NeedsAResultFromEveryMember) {
    group.behaviour = [](const Pair& pair) {
        if (Scripted::has(pair, 7)) return ExchangeResult{ExchangeStatus::Aborted};
        return ExchangeResult{Scripted::has(pair, 0) ? ExchangeStatus::Unreachable : ExchangeStatus::Passed};
    };
    EXPECT_THAT(group.verdict(), StartsWith("fault path.broken"));
}

TEST_F(Isolation, SparesAPortThatWasNeverOnThatFabricUnlessTheJobsOtherPairsPass) {
    for (const char* job : {"--", "----"}) {
        Scripted unproven(job);
        unproven.outside = "---";
        unproven.borrowed = group.borrowed;
        unproven.behaviour = group.behaviour;
        unproven.members[0].ports[0].proven = false;
        EXPECT_EQ(contains(unproven.verdict(), "pair.unreachable"), std::string(job).size() > 2) << job;
    }
}

TEST_F(Isolation, InALargerFabricIsLeftToTheFollowUp) {
    group.borrowed.everyone = false;
    const PairReport report = test_pairs(group, Level::Pairs, 1);
    EXPECT_EQ(summary_of(report.findings), "fault path.broken n0");
    EXPECT_TRUE(report.follow_ups.at(0).isolated && !report.follow_ups.at(1).isolated);
    EXPECT_TRUE(stays_isolated(group, "n0"));
    group.fails([](const Pair& pair) { return Scripted::has(pair, 0) && !Scripted::has(pair, 6); });
    EXPECT_FALSE(stays_isolated(group, "n0"));
    group.fails([](const Pair&) { return true; });
    EXPECT_FALSE(stays_isolated(group, "n0")) << "nothing passed at that moment";
}

TEST_F(Isolation, ThatTheNeighboursShareIsNotThePorts) {
    const Poll alone = conviction().poll;
    EXPECT_FALSE(alone.shared || alone.inconclusive);
    group.members.resize(2);
    group.add("--------------");
    group.fails([](const Pair& pair) { return std::min(pair.a.member, pair.b.member) < 4; });
    const Poll poll = conviction().poll;
    EXPECT_TRUE(poll.shared);
    EXPECT_EQ(compress_names(poll.sharers), "n[1-3]");
}

}  // namespace
}  // namespace ibcheck::pairtest
