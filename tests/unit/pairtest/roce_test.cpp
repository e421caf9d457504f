// Pairs on routed RoCE rails.
#include <gmock/gmock.h>

#include "fakes/scripted_group.hpp"

namespace ibcheck::pairtest {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

// Each letter is a leaf with a subnet of its own, and its ports have passed with those of all the others.
struct Routed : Scripted {
    explicit Routed(const std::string& leaves, Use use = Use::Proven) : Scripted(leaves) {
        borrowed.everyone = true;
        for (NodeInfo& info : members) {
            PortInfo& port = info.ports[0];
            port.address.roce = port.may_cross = true;
            port.address.mtu = 4096;
            port.fabric = port.address.subnet = std::exchange(port.leaf, "");
            port.routed = false;
            port.reached = {"a", "b", "c"};
            port.use = use;
        }
    }

    bool crosses(const Pair& pair) const { return port_of(members, pair.a).fabric != port_of(members, pair.b).fabric; }
    Findings findings(uint32_t seed = 1) {
        clock = Seconds(0);
        return test_pairs(*this, Level::Pairs, seed).findings;
    }
};

TEST(RoutedRoce, EachPortMeetsItsOwnLeafAndAnotherOnNewPaths) {
    const Routed group("aabb");
    std::set<uint32_t> labels;
    size_t planned = 0;
    for (uint32_t seed = 1; seed <= 5; ++seed) {
        Rng rng(seed);
        std::set<std::pair<size_t, bool>> met;
        for (const Pair& pair : plan_round_one(group.members, form_pools(group.members), 1, rng)) {
            for (const PortRef end : {pair.a, pair.b}) met.emplace(end.member, group.crosses(pair));
            labels.insert(pair.path.flow_label);
            ++planned;
        }
        EXPECT_EQ(met.size(), 8U);
    }
    EXPECT_EQ(labels.size(), planned);
}

TEST(RoutedRoce, EachLegOfABondHasAFlow) {
    Routed group("aa");
    group.members[1].ports[0].address.legs = 2;
    Rng rng(1);
    const Pairs pairs = plan_round_one(group.members, form_pools(group.members), 1, rng);
    ASSERT_EQ(pairs.size(), 2U);
    EXPECT_NE(pairs[0].path.flow_label % 2, pairs[1].path.flow_label % 2);
}

TEST(RoutedRoce, ADeadPathIsTheFabricsWithOrWithoutLabels) {
    for (const auto& [paths, keeps_labels] :
         {std::pair(2U, false), {4U, false}, {4U, true}, {16U, true}, {32U, true}}) {
        Routed group("aabbc");
        std::mt19937 draw(paths);
        group.fails([&, paths = paths, keeps_labels = keeps_labels](const Pair& pair) {
            return group.crosses(pair) && (keeps_labels ? pair.path.flow_label : draw()) % paths == 0;
        });
        size_t found = 0;
        for (uint32_t seed = 1; seed <= 60; ++seed) {
            for (const Finding& finding : group.findings(seed * 7919)) {
                EXPECT_EQ(finding.code, "path.broken") << paths << " " << seed;
                EXPECT_THAT(finding.observed, ContainsRegex("^[0-9]+ of [0-9]+ flows to n"));
                ++found;
            }
        }
        EXPECT_GT(found, 0U) << paths;
    }
}

TEST(RoutedRoce, OnlyAProvenPortIsConvicted) {
    for (const auto& [use, verdict] : {std::pair(Use::Proven, "fault pair.unreachable n0"),
                                       {Use::Expected, "warn path.broken n0, warn path.broken n0"},
                                       {Use::Unknown, ""}}) {
        Routed group("aabb", use);
        group.fails([](const Pair& pair) { return Scripted::has(pair, 0); });
        EXPECT_EQ(group.verdict(), verdict);
        EXPECT_EQ(group.clock > Seconds(0), use == Use::Proven) << "only then is there a second round";
    }
}

TEST(RoutedRoce, SubnetsThatHaveNeverMetStopNoJobAndConvictNobody) {
    for (const char* leaves : {"aabb", "abbb"}) {
        Routed group(leaves);
        for (NodeInfo& info : group.members) info.ports[0].reached.clear();
        group.fails([&](const Pair& pair) { return group.crosses(pair); });
        EXPECT_EQ(verdict_of(group.findings()), Verdict::Warn) << leaves;
    }
}

TEST(RoutedRoce, OnePortWithASmallMtuIsConvictedAndALeafIsNot) {
    Routed group("aaabbb");
    group.fails([](const Pair& pair) { return Scripted::has(pair, 0) && pair.path.mtu == 0; });
    const std::string sizes = "packets of 4096 bytes are lost, and those of 1024 bytes pass";
    ASSERT_EQ(group.verdict(), "fault pair.unreachable n0");
    EXPECT_THAT(group.findings().at(0).observed, HasSubstr(sizes));

    group.fails([](const Pair& pair) { return std::min(pair.a.member, pair.b.member) < 3 && pair.path.mtu == 0; });
    ASSERT_FALSE(group.findings().empty());
    for (const Finding& finding : group.findings()) {
        EXPECT_EQ(finding.code, "path.broken");
        EXPECT_THAT(finding.observed, HasSubstr(sizes));
    }
}

TEST(RoutedRoce, AMissingRouteIsPutOnTheEndThatLacksItAndConvictsNobody) {
    Routed group("aaab");
    group.behaviour = [](const Pair& pair) {
        if (!Scripted::has(pair, 3)) return ExchangeResult{ExchangeStatus::Passed};
        return ExchangeResult{.status = ExchangeStatus::NoRoute, .detail = "no route", .is_from_b = pair.b.member == 3};
    };
    ASSERT_FALSE(group.findings().empty());
    for (const Finding& finding : group.findings())
        EXPECT_EQ(finding.code + " " + finding.node + " " + name_of(finding.blame), "path.broken n3 site");
}

TEST(RoutedRoce, ARailThatCarriesNothingPointsAtItsUdpPort) {
    Routed group("aabb");
    group.fails([](const Pair&) { return true; });
    ASSERT_FALSE(group.findings().empty());
    for (const Finding& finding : group.findings()) EXPECT_THAT(finding.action, HasSubstr("UDP port 4791"));
}

TEST(RoutedRoce, APortThatIsAloneOnItsSwitchMayOnlyShareThatSwitchsFate) {
    for (const auto& [leaves, inconclusive] : {std::pair("abbb", true), {"aabb", false}}) {
        Routed group(leaves);
        for (NodeInfo& info : group.members) info.ports[0].leaf = info.ports[0].fabric;
        group.fails([](const Pair& pair) { return Scripted::has(pair, 0); });
        EXPECT_EQ(test_pairs(group, Level::Pairs, 1).convictions.at({0, 0}).poll.inconclusive, inconclusive);
    }
}

}  // namespace
}  // namespace ibcheck::pairtest
