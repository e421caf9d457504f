#include "ibcheck/pairtest/rounds.hpp"

#include <gtest/gtest.h>

#include "fakes/scripted_group.hpp"
#include "group/protocol.hpp"
#include "ibcheck/group/roster.hpp"
#include "ibcheck/judge/peers.hpp"

namespace ibcheck::pairtest {
namespace {

TEST(Groups, HoldEveryNodeOnceAndNeverMoreThan128) {
    for (const size_t size : {1U, 2U, 128U, 129U, 255U, 257U, 1000U, 4096U}) {
        std::vector<std::string> nodes;
        for (size_t i = 0; i < size; ++i) nodes.push_back(std::to_string(i));
        std::multiset<std::string> seen;
        for (const std::vector<std::string>& group : group::deal_into_groups(nodes)) {
            EXPECT_TRUE(group.size() <= 128 && group.size() >= std::min<size_t>(size, 64)) << size;
            seen.insert(group.begin(), group.end());
        }
        EXPECT_EQ(std::set(seen.begin(), seen.end()).size(), size);
        EXPECT_EQ(seen.size(), size);
    }
}

TEST(Plan, EveryPortHasANearAndAFarPartnerThatVaryByJob) {
    const Scripted group("aaaaaaaabbbbbbbb");
    std::set<size_t> partners_of_first;
    for (uint32_t job = 1; job < 200; ++job) {
        Rng rng(job);
        std::map<size_t, std::set<bool>> kinds;
        for (const Pair& pair : plan_round_one(group.members, form_pools(group.members), 1, rng)) {
            for (const PortRef end : {pair.a, pair.b}) kinds[end.member].insert(pair.a.member / 8 == pair.b.member / 8);
            if (Scripted::has(pair, 0)) partners_of_first.insert(pair.a.member + pair.b.member);
        }
        ASSERT_EQ(std::count_if(kinds.begin(), kinds.end(), [](const auto& entry) { return entry.second.size() == 2; }),
                  16);
    }
    EXPECT_EQ(partners_of_first.size(), 15U);
}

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

TEST(Peers, TheOneThatDiffersIsNamed) {
    Scripted group("aaaaaa");
    for (NodeInfo& info : group.members) info.ports[0].rate = Rate{200, 4, "HDR"};
    group.members[0].stack = "other";
    group.members[1].ports[0].cable.firmware = "other";
    group.members[2].ports[0].cable.model = "other";
    group.members[3].active_ports = 0;
    group.members[4].ports[0].address.mtu = 2048;
    group.members[5].ports[0].rate = Rate{100, 4, "EDR"};
    std::set<std::string> named;
    for (const Finding& finding : judge::judge_peers(group.members)) named.insert(finding.node + " " + finding.code);
    EXPECT_EQ(named, (std::set<std::string>{"n0 stack.odd", "n1 stack.odd", "n2 stack.odd", "n3 port.odd",
                                            "n4 port.odd", "n5 port.odd"}));
}

TEST(Wire, FramesArriveInAnyPiecesAndALaterReleaseMayAddFields) {
    Json::Value message = to_json(group::Proof{.node = "n1", .credential = "secret", .nonce = ""});
    message["from_a_later_release"] = 1;
    group::FrameReader reader;
    int whole = 0;
    for (const char byte : group::frame(message) + group::frame(message)) {
        reader.feed({&byte, 1});
        if (const auto next = *reader.next(group::max_frame))
            whole += from_json<group::Proof>(*next)->credential == "secret" ? 1 : 0;
    }
    EXPECT_EQ(whole, 2);
    reader.feed("\x7f\xff\xff\xff");
    EXPECT_FALSE(reader.next(group::max_frame));
}

}  // namespace
}  // namespace ibcheck::pairtest
