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
    EXPECT_EQ(group.verdict(), "");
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
