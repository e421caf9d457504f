#include "ibcheck/judge/blame.hpp"

#include <gtest/gtest.h>

#include "fakes/scripted_group.hpp"

namespace ibcheck::judge {
namespace {

using Status = ExchangeStatus;

// Results that are written out, with no plan and no rounds. n0 and n1 are on one switch, n2 and n3 on another.
class Blame : public testing::Test {
  protected:
    Blame() { results.steady = all; }
    void round(Score Scores::*which, size_t a, size_t b, Status status, unsigned times) {
        const Pairs pairs(times, {.a = {a, 0}, .b = {b, 0}});
        results.add(pairs, {std::vector<ExchangeResult>(times, {status, "why"})}, which);
    }
    void first(size_t a, size_t b, Status status) { round(&PairResult::first, a, b, status, 1); }
    void second(size_t a, size_t b, Status status, unsigned times = repeats) {
        round(&PairResult::second, a, b, status, times);
        if (rechecks) round(&PairResult::last, a, b, status, 1);
    }
    // n0 fails against both witnesses, in both rounds.
    void fails_against(size_t near, size_t far, Status status = Status::Unreachable) {
        for (const size_t witness : {near, far}) {
            first(0, witness, status);
            second(0, witness, status);
        }
    }
    std::string verdict() const {
        return summary_of(judge_pairs(group.members, results, convict(group.members, results)));
    }
    bool convicts() const {
        return any_in(judge_pairs(group.members, results, convict(group.members, results)),
                      [](const Finding& finding) { return finding.drains(); });
    }

    Scripted group{"aabb"};
    const std::set<PortRef> all{{0, 0}, {1, 0}, {2, 0}, {3, 0}};
    PairResults results;
    bool rechecks = true;
};

TEST_F(Blame, TwoWitnessesThatReachEachOtherConvict) {
    fails_against(1, 2);
    second(1, 2, Status::Passed);
    EXPECT_EQ(verdict(), "fault pair.unreachable n0");
}

TEST_F(Blame, WrongPayloadsAreCorruption) {
    fails_against(1, 2, Status::Corrupt);
    second(1, 2, Status::Passed);
    EXPECT_EQ(verdict(), "fault pair.corrupt n0");
}

TEST_F(Blame, WitnessesMustPassEveryRepeat) {
    fails_against(1, 2);
    EXPECT_FALSE(convicts());
    second(1, 2, Status::Passed, repeats - 1);
    EXPECT_FALSE(convicts());
    second(1, 2, Status::Passed, 1);
    EXPECT_TRUE(convicts());
    second(1, 2, Status::Stalled, 1);
    EXPECT_FALSE(convicts());
}

TEST_F(Blame, WitnessesOnAnotherSwitchShowOnlyABrokenPath) {
    fails_against(2, 3);
    second(2, 3, Status::Passed);
    EXPECT_EQ(verdict(), "fault path.broken n0, fault path.broken n0");
}

TEST_F(Blame, AnUnknownSwitchOrFabricConvictsNobody) {
    fails_against(1, 2);
    second(1, 2, Status::Passed);
    for (NodeInfo& info : group.members) info.ports[0].leaf = "";
    EXPECT_EQ(verdict(), "fault path.broken n0, fault path.broken n0");
    for (NodeInfo& info : group.members) info.ports[0].certain = info.ports[0].proven = false;
    EXPECT_EQ(verdict(), "fault path.broken n0, fault path.broken n0") << "the job's other pair passes";
    group.members[2].is_witness = true;
    EXPECT_EQ(verdict(), "warn path.broken n0, warn path.broken n0");
    second(1, 3, Status::Passed);
    second(2, 3, Status::Passed);
    EXPECT_EQ(verdict(), "fault path.broken n0, fault path.broken n0") << "most pairs passed, so it is one fabric";
}

TEST_F(Blame, InfinibandThatWorksDoesNotShowThatTwoRoceSubnetsMeet) {
    group = Scripted("abcde");
    for (NodeInfo& info : group.members) info.ports[0].certain = false;
    group.members[0].ports[0].address.roce = group.members[1].ports[0].address.roce = true;
    first(0, 1, Status::Unreachable);
    second(0, 1, Status::Unreachable);
    for (size_t i = 0; i < 3; ++i) first(2 + i, 2 + (i + 1) % 3, Status::Passed);
    EXPECT_EQ(verdict(), "warn path.broken n0");
}

TEST_F(Blame, TheWitnessesMustStillPassAtTheEnd) {
    fails_against(1, 2);
    rechecks = false;
    second(1, 2, Status::Passed);
    EXPECT_FALSE(convicts());
}

TEST_F(Blame, TheSuspectMustStillFailAtTheEnd) {
    second(1, 2, Status::Passed);
    rechecks = false;
    fails_against(1, 2);
    EXPECT_FALSE(convicts());
    for (const size_t witness : {1U, 2U}) round(&PairResult::last, 0, witness, Status::Stalled, 1);
    EXPECT_TRUE(convicts());
}

TEST_F(Blame, AnAddressThatIsNotKnownToBeSteadyConvictsNobody) {
    fails_against(1, 2);
    second(1, 2, Status::Passed);
    for (const size_t member : {0U, 1U}) {
        results.steady = all;
        results.steady.erase({member, 0});
        EXPECT_FALSE(convicts()) << member;
    }
}

TEST_F(Blame, AFailureThatANewAddressExplainsIsNoFinding) {
    first(0, 1, Status::Unreachable);
    results.note_moved({0, 0});
    second(0, 1, Status::Passed);
    EXPECT_EQ(verdict(), "");
}

TEST_F(Blame, SilentPingsConvictOnlyBesideFailedTraffic) {
    results.cut_off[{0, 0}] = {2, 0};
    first(0, 2, Status::Stalled);
    EXPECT_FALSE(convicts());
    rechecks = false;
    second(0, 2, Status::Unreachable);
    EXPECT_FALSE(convicts());
    round(&PairResult::last, 0, 2, Status::Stalled, 1);
    EXPECT_EQ(verdict(), "fault pair.unreachable n0");
}

TEST_F(Blame, ADeclaredSwitchConvictsNobody) {
    fails_against(1, 2);
    second(1, 2, Status::Passed);
    for (const size_t member : {0U, 1U}) {
        group.members[member].ports[0].leaf_is_declared = true;
        EXPECT_FALSE(convicts());
        group.members[member].ports[0].leaf_is_declared = false;
    }
}

TEST_F(Blame, OnePassWithAnybodyClearsThePort) {
    fails_against(1, 2);
    second(1, 2, Status::Passed);
    second(0, 3, Status::Passed, 1);
    EXPECT_FALSE(convicts());
}

TEST_F(Blame, AWitnessThatLosesPacketsItselfDoesNotCount) {
    fails_against(1, 2);
    second(1, 2, Status::Passed);
    second(1, 3, Status::Passed, 2);
    second(1, 3, Status::Unreachable, 1);
    EXPECT_FALSE(convicts());
}

TEST_F(Blame, TooFewRepeatsConfirmNothing) {
    first(0, 1, Status::Unreachable);
    second(0, 1, Status::Unreachable, repeats - 1);
    EXPECT_EQ(verdict(), "unknown check.timeout n0");
    second(0, 1, Status::Passed, 1);
    EXPECT_EQ(verdict(), "warn pair.flaky n0");
}

TEST_F(Blame, SilenceSoftwareAndShortageNeverConvict) {
    for (const Status status : {Status::Stalled, Status::Software, Status::Aborted}) {
        results = PairResults();
        results.steady = all;
        fails_against(1, 2, status);
        second(1, 2, Status::Passed);
        EXPECT_LT(verdict_of(judge_pairs(group.members, results, convict(group.members, results))), Verdict::Fault)
            << name_of(status);
        EXPECT_NE(verdict(), "") << name_of(status);
    }
}

}  // namespace
}  // namespace ibcheck::judge
