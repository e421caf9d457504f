#include "ibcheck/pairtest/sweep.hpp"

#include <gtest/gtest.h>

#include "fakes/fake_node.hpp"
#include "fakes/scripted_group.hpp"
#include "ibcheck/report/write/sweep.hpp"

namespace ibcheck::pairtest {
namespace {

const Progress quietly = [](size_t, size_t, size_t) {};

TEST(Sweep, EveryPairMeetsOnceAndNoPortTwiceInARound) {
    for (size_t size = 2; size < 12; ++size) {
        Scripted group(std::string(size, 'a'));
        std::set<std::pair<size_t, size_t>> pairs;
        std::set<size_t> busy;
        group.behaviour = [&](const Pair& pair) {
            if (pair.stream > Seconds(0)) return ExchangeResult{ExchangeStatus::Passed, ""};
            EXPECT_TRUE(pairs.insert(std::minmax(pair.a.member, pair.b.member)).second);
            EXPECT_TRUE(busy.insert(pair.a.member).second && busy.insert(pair.b.member).second);
            return ExchangeResult{ExchangeStatus::Passed, ""};
        };
        sweep_group(group, [&](size_t, size_t, size_t) { busy.clear(); });
        EXPECT_EQ(pairs.size(), size * (size - 1) / 2);
    }
}

// Links of 200 Gb/s, over which a stream runs at `speed`.
Scripted streaming(size_t size, const std::function<double(const Pair&)>& speed) {
    Scripted group(std::string(size, 'a'));
    for (NodeInfo& info : group.members) info.ports[0].rate = Rate{200, 4, "HDR"};
    group.behaviour = [speed](const Pair& pair) {
        return ExchangeResult{ExchangeStatus::Passed, "", {2, pair.stream > Seconds(0) ? speed(pair) : 0}};
    };
    return group;
}

TEST(LineRate, APortThatIsSlowInEitherDirectionIsNamedAndItsPartnersAreNot) {
    for (size_t size = 3; size < 9; ++size) {
        for (const PortRef Pair::*end : {&Pair::a, &Pair::b}) {
            Scripted group = streaming(size, [end](const Pair& pair) { return (pair.*end).member == 1 ? 104 : 190; });
            const Sweep sweep = sweep_group(group, quietly);
            ASSERT_EQ(summary_of(sweep.findings), "warn pair.slow n1") << size;
            EXPECT_EQ(sweep.findings[0].observed,
                      std::string(end == &Pair::a ? "it sends" : "it receives") + " at best 104 Gb/s, 52% of its rate");
            EXPECT_EQ(sweep.line_rates.size(), size);
            EXPECT_EQ(group.verdict(Level::Full), "warn pair.slow n1");
        }
    }
}

TEST(LineRate, AHealthyPortBetweenTwoSlowOnesGetsAnotherPartner) {
    Scripted group =
        streaming(8, [](const Pair& pair) { return Scripted::has(pair, 1) || Scripted::has(pair, 3) ? 20 : 190; });
    EXPECT_EQ(summary_of(sweep_group(group, quietly).findings), "warn pair.slow n1, warn pair.slow n3");
}

TEST(LineRate, NobodyIsNamedWithoutAFairComparison) {
    Scripted two = streaming(2, [](const Pair& pair) { return pair.a.member == 0 ? 20 : 190; });
    const Sweep sweep = sweep_group(two, quietly);
    EXPECT_EQ(summary_of(sweep.findings), "");
    EXPECT_EQ(sweep.line_rates.at(0).text(), "20 Gb/s, 10% of its rate");
    Scripted mixed =
        streaming(6, [](const Pair& pair) { return pair.a.member % 2 == 0 || pair.b.member % 2 == 0 ? 95 : 190; });
    for (size_t member = 0; member < 6; member += 2) mixed.members[member].ports[0].rate = Rate{100, 4, "EDR"};
    EXPECT_EQ(summary_of(sweep_group(mixed, quietly).findings), "");
    Scripted hurried = streaming(5, [](const Pair& pair) { return Scripted::has(pair, 2) ? 0 : 190; });
    EXPECT_EQ(summary_of(sweep_group(hurried, quietly).findings), "") << "a port that had no time for its stream";
}

TEST(LineRate, APortWithLongRoundTripsIsNamedAndItsPartnersAreNot) {
    Scripted group("aaaaaa");
    group.behaviour = [](const Pair& pair) {
        return ExchangeResult{ExchangeStatus::Passed, "", {Scripted::has(pair, 4) ? 9.0 : 2.0, 190}};
    };
    const Sweep sweep = sweep_group(group, quietly);
    ASSERT_EQ(summary_of(sweep.findings), "warn pair.slow n4");
    EXPECT_EQ(sweep.findings[0].observed, "a round trip takes at best 9.0 us");
    EXPECT_EQ(sweep.speed.microseconds, 2);
}

TEST(Subnets, PortsOnTwoSidesOfARouterAreNeverPaired) {
    Scripted group("aa");
    for (NodeInfo& info : group.members) {
        PortInfo& port = info.ports[0];
        port.fabric = info.node;
        port.may_cross = true;
        port.address.gid = "fec0:0:0:1::" + info.node.substr(1);
    }
    EXPECT_EQ(form_pools(group.members).size(), 1U);
    group.members[1].ports[0].address.gid = "fec0:0:0:2::1";
    EXPECT_TRUE(form_pools(group.members).empty());
}

TEST(Sweep, NamesADeadPortASlowPortAndASlowPair) {
    Scripted group("aaaabbbb");
    group.behaviour = [](const Pair& pair) {
        if (Scripted::has(pair, 1)) return ExchangeResult{ExchangeStatus::Unreachable, "why"};
        return ExchangeResult{
            ExchangeStatus::Passed,
            "",
            {Scripted::has(pair, 0) && Scripted::has(pair, 7) ? 30.0 : 2.0, Scripted::has(pair, 5) ? 40.0 : 190.0}};
    };
    const Sweep sweep = sweep_group(group, quietly);
    EXPECT_EQ(summary_of(sweep.findings), "fault pair.unreachable n1, warn pair.slow n5");
    EXPECT_TRUE(contains(report::sweep_text(sweep, Terminal()), "slow pair: n0 n0 with n7 n7: 30 us (median 2)"));
}

TEST(Sweep, NamesStayTextInThePage) {
    Scripted group("aa");
    group.members[0].node = "<script>";
    group.fails([](const Pair&) { return true; });
    const std::string page = report::sweep_html(sweep_group(group, quietly));
    EXPECT_TRUE(contains(page, "&lt;script&gt;") && !contains(page, "<script"));
}

}  // namespace
}  // namespace ibcheck::pairtest
