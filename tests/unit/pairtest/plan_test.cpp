#include "ibcheck/pairtest/plan.hpp"

#include <gtest/gtest.h>

#include "fakes/scripted_group.hpp"

namespace ibcheck::pairtest {
namespace {

// The members of each pool, as "01 23".
std::string pools_of(const Scripted& group) {
    std::vector<std::string> pools;
    for (const Pool& pool : form_pools(group.members)) {
        pools.emplace_back();
        for (const PortRef port : pool.ports) pools.back() += std::to_string(port.member);
    }
    return join(pools, " ");
}

TEST(Pools, AreApartByFabricAndInTheOrderOfTheirSwitches) {
    Scripted group("babab");
    EXPECT_EQ(pools_of(group), "13024");
    group.members[0].ports[0].fabric = group.members[1].ports[0].fabric = "other";
    EXPECT_EQ(pools_of(group), "324 10");
}

TEST(Pools, UseThePartitionThatMostPortsShare) {
    Scripted group("aaaa");
    for (NodeInfo& info : group.members) info.ports[0].address.pkeys = {5};
    group.members[0].ports[0].address.pkeys = group.members[1].ports[0].address.pkeys = {5, 1, 9};
    group.members[2].ports[0].address.pkeys = {7, 5};
    group.members[3].ports[0].address.pkeys = {};
    EXPECT_EQ(pools_of(group), "012");
    EXPECT_EQ(form_pools(group.members).at(0).pkey, 5U);
}

TEST(Pools, UseTheFirstFullKeyAsJobsDo) {
    Scripted group("aaa");
    for (NodeInfo& info : group.members) info.ports[0].address.pkeys = {0x12, 0x7fff};
    group.members[0].ports[0].address.pkeys = {0x7fff, 0x12};
    EXPECT_EQ(pools_of(group), "012");
    EXPECT_EQ(form_pools(group.members).at(0).pkey, 0x12U);
}

TEST(Pools, RoutedRoceIsPairedLikeRailWithLikeRail) {
    Scripted group("aaa");
    for (NodeInfo& info : group.members) {
        info.ports[0].routed = false;
        info.ports[0].may_cross = info.ports[0].address.roce = true;
        info.ports.push_back(info.ports[0]);
        info.ports[0].fabric = info.node + " first /31";
        info.ports[1].fabric = info.node + " second /31";
    }
    const Pools pools = form_pools(group.members);
    ASSERT_EQ(pools.size(), 2U);
    for (const Pool& pool : pools)
        EXPECT_EQ(count_where(pool.ports, [&](PortRef ref) { return ref.port == pool.ports[0].port; }), 3U);
}

TEST(Pools, APortThatDoesNotKnowItsFabricJoinsThoseThatDo) {
    Scripted group("aaa");
    group.members[2].ports[0].fabric = "under LID 1";
    group.members[2].ports[0].may_cross = true;
    EXPECT_EQ(pools_of(group), "012");
}

TEST(Pools, ARailThatOneNodeHasJoinsAnotherOnlyOnARoutedFabric) {
    Scripted group("aaa");
    group.members[2].ports[0].rail = 1;
    EXPECT_EQ(pools_of(group), "012");
    for (NodeInfo& info : group.members) info.ports[0].routed = false;
    EXPECT_EQ(pools_of(group), "01");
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

TEST(Plan, EveryPortHasTwoPartnersAndNoPairStandsTwice) {
    for (uint32_t size = 3; size < 40; ++size) {
        const Scripted group(std::string(size / 2, 'a') + std::string(size - size / 2, 'b'));
        Rng rng(size);
        std::map<size_t, std::set<size_t>> partners;
        for (const Pair& pair : plan_round_one(group.members, form_pools(group.members), 1, rng)) {
            EXPECT_TRUE(partners[pair.a.member].insert(pair.b.member).second);
            EXPECT_TRUE(partners[pair.b.member].insert(pair.a.member).second);
        }
        EXPECT_EQ(count_where(partners, [](const auto& entry) { return entry.second.size() >= 2; }), size);
    }
}

}  // namespace
}  // namespace ibcheck::pairtest
