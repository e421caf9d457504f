#include "ibcheck/pairtest/rounds.hpp"

#include <gtest/gtest.h>

#include "fakes/scripted_group.hpp"

namespace ibcheck::pairtest {
namespace {

TEST(Plan, RailsThatNothingRoutesBetweenNeverMeet) {
    Scripted group("aaa");
    for (NodeInfo& info : group.members) info.ports[0].routed = false;
    group.members[2].ports[0].rails = 2;
    group.fails([](const Pair& pair) { return Scripted::has(pair, 2); });
    EXPECT_EQ(group.verdict(), "warn pair.untested n2");
}

TEST(Verdict, ConvictionNeedsAWitnessOnTheSameSwitch) {
    for (const auto& [leaves, convicted] :
         {std::pair("aabb", true), std::pair("abbb", false), std::pair("aa", false)}) {
        Scripted group(leaves);
        group.fails([](const Pair& pair) { return Scripted::has(pair, 0); });
        const std::string verdict = group.verdict();
        EXPECT_TRUE(convicted ? verdict == "fault pair.unreachable n0"
                              : starts_with(verdict, "fault path.broken") && !contains(verdict, "pair."))
            << verdict;
    }
}

TEST(Verdict, AFailureThatEndsWithinFiveSecondsOnlyWarns) {
    Scripted group("aa");
    group.fails([&](const Pair&) { return group.clock < Seconds(5); });
    EXPECT_TRUE(starts_with(group.verdict(), "warn pair.flaky"));
}

TEST(Verdict, AFailureThatCannotBeConfirmedInTimeIsUnknown) {
    Scripted group("aa");
    group.limit = Seconds(4);
    group.fails([](const Pair&) { return true; });
    EXPECT_TRUE(starts_with(group.verdict(), "unknown check.timeout"));
}

TEST(Verdict, AnOutageThatIsOverAtTheRecheckStopsNoJobOn128Nodes) {
    Scripted group(std::string(64, 'a') + std::string(64, 'b'));
    group.fails([](const Pair& pair) { return pair.kind != TestKind::Recheck; });
    EXPECT_EQ(verdict_of(test_pairs(group, Level::Pairs, 1).findings), Verdict::Warn);
}

TEST(Verdict, NobodyIsConvictedIfTimeRunsOutWhilePairsAreStillRecovering) {
    for (const bool runs_out : {false, true}) {
        Scripted group("aaaaaaaa");
        group.fails([&](const Pair& pair) {
            if (pair.kind == TestKind::Recheck && runs_out) group.clock = Seconds(20);
            const bool late = pair.kind != TestKind::Recheck && Scripted::has(pair, 7);
            return Scripted::has(pair, 0) || late;
        });
        EXPECT_EQ(contains(group.verdict(), "pair.unreachable n0"), !runs_out);
    }
}

TEST(Verdict, TwoNodesConvictByTheLeafOnlyIfThePeerIsAnsweredBeforeAndAfter) {
    for (const int answers : {0, 1, 2}) {
        Scripted group("ab");
        for (NodeInfo& info : group.members) info.ports[0].leaf_lid = 100;
        group.fails([](const Pair&) { return true; });
        group.pinging = [left = answers](const Ping& ping) mutable {
            return ping.leaf_of.member == 1 && (ping.from == ping.leaf_of || left-- > 0);
        };
        EXPECT_EQ(group.verdict(), answers == 2 ? "fault pair.unreachable n1" : "fault path.broken n0");
    }
}

TEST(FollowUps, GoToTheTwoEndsOfOnePairThatConvictedNobody) {
    Scripted group("abbb");
    EXPECT_TRUE(test_pairs(group, Level::Pairs, 1).follow_ups.empty());
    group.fails([](const Pair& pair) { return Scripted::has(pair, 0); });
    const std::map<size_t, FollowUp> follow_ups = test_pairs(group, Level::Pairs, 1).follow_ups;
    ASSERT_EQ(follow_ups.size(), 2U);
    EXPECT_TRUE(follow_ups.at(0).isolated);
    EXPECT_FALSE(follow_ups.rbegin()->second.isolated);
    EXPECT_EQ(follow_ups.rbegin()->second.peer, "n0");
    group.members[1].ports[0].leaf = "a";
    EXPECT_TRUE(test_pairs(group, Level::Pairs, 1).follow_ups.empty());
}

TEST(Untested, SaysWhy) {
    const auto why = [](const std::function<void(Scripted&, PortInfo&)>& change) {
        Scripted group("aaa");
        change(group, group.members[2].ports[0]);
        const Findings findings = test_pairs(group, Level::Pairs, 1).findings;
        return findings.empty() ? "" : findings.front().line();
    };
    const std::string start = "n2 pair.untested n2: not tested against another node: no other node of the job ";
    EXPECT_EQ(why([](Scripted&, PortInfo& port) { port.address.pkeys = {0x12}; }),
              start + "is a full member of its partition 0x8012");
    EXPECT_EQ(why([](Scripted&, PortInfo& port) { port.fabric = "other"; }), start + "is on its fabric, other");
    EXPECT_EQ(why([](Scripted& group, PortInfo&) { group.members[0].ports = group.members[1].ports = {}; }),
              start + "came with a working port");
}

TEST(Verdict, RetransmissionsThatGoOnAreFlaky) {
    Scripted group("aaaa");
    group.resending = {{2, 0}};
    EXPECT_EQ(group.verdict(), "warn pair.flaky n2");
}

TEST(Full, NamesTheSlowPortAndNotItsPartners) {
    Scripted group("aaaabbbb");
    group.behaviour = [](const Pair& pair) {
        return ExchangeResult{ExchangeStatus::Passed, "", {2, Scripted::has(pair, 5) ? 40.0 : 190.0}};
    };
    EXPECT_EQ(group.verdict(Level::Full), "warn pair.slow n5");
}

TEST(Full, AFailureInTheBurstOnlyWarns) {
    Scripted group("aa");
    group.behaviour = [](const Pair& pair) {
        return ExchangeResult{pair.kind == TestKind::Burst ? ExchangeStatus::Software : ExchangeStatus::Passed,
                              "status 13"};
    };
    EXPECT_TRUE(starts_with(group.verdict(Level::Full), "warn pair.software"));
    EXPECT_EQ(group.verdict(Level::Pairs), "");
}

}  // namespace
}  // namespace ibcheck::pairtest
