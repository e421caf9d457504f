#include "pairtest/witnesses.hpp"

#include <gtest/gtest.h>

#include "fakes/scripted_group.hpp"

namespace ibcheck::pairtest {
namespace {

// Round two for a group in which n0 failed against the last member at 1 s. Gives how often each pair was run.
std::map<std::string, unsigned> round_two(Scripted& group) {
    PairResults results;
    const size_t last = group.members.size() - 1;
    results.add({{.a = {0, 0}, .b = {last, 0}, .pkey = 1}}, {{{ExchangeStatus::Unreachable}}}, &PairResult::first);
    for (size_t i = 1; i < last; ++i)
        results.add({{.a = {i, 0}, .b = {last, 0}, .pkey = 1}}, {{{ExchangeStatus::Passed}}}, &PairResult::first);
    std::map<std::string, unsigned> runs;
    group.behaviour = [&](const Pair& pair) {
        const auto [a, b] = std::minmax(pair.a.member, pair.b.member);
        if (pair.kind == TestKind::Check) ++runs[std::to_string(a) + std::to_string(b)];
        return ExchangeResult{a == 0 ? ExchangeStatus::Unreachable : ExchangeStatus::Passed};
    };
    Rng rng(1);
    run_round_two(group, results, Seconds(1), rng);
    return runs;
}
using Runs = std::map<std::string, unsigned>;

TEST(Witnesses, TwoNearAndTwoFarMeetTheSuspectAndEachOther) {
    Scripted group("aaabb");
    EXPECT_EQ(
        round_two(group),
        (Runs{{"01", 3}, {"02", 3}, {"03", 3}, {"04", 3}, {"12", 3}, {"13", 3}, {"14", 3}, {"23", 3}, {"24", 3}}));
    EXPECT_EQ(group.clock, Seconds(6)) << "a re-route has five seconds to settle";
}

TEST(Witnesses, ALoneOneOnTheSwitchIsTestedThreeTimesAsOften) {
    Scripted group("aab");
    EXPECT_EQ(round_two(group), (Runs{{"01", 9}, {"02", 3}, {"12", 9}}));
}

TEST(Witnesses, OneThatHasLeftIsNotCalled) {
    Scripted group("aaab");
    group.gone = {1};
    EXPECT_EQ(round_two(group), (Runs{{"02", 9}, {"03", 3}, {"23", 9}}));
}

TEST(Witnesses, AnotherPortOfTheSameAdapterProvesNothing) {
    Scripted group("ab");
    group.members[0].ports.push_back(group.members[0].ports[0]);
    EXPECT_EQ(round_two(group).count("00"), 0U);
    group.members[0].ports[1].adapter = "other";
    EXPECT_EQ(round_two(group)["00"], 9U);
}

TEST(Witnesses, AreNotCalledWhenTheWaitWouldOutlastTheCheck) {
    Scripted group("aaab");
    group.limit = Seconds(5);
    EXPECT_EQ(round_two(group), Runs());
}

}  // namespace
}  // namespace ibcheck::pairtest
