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
            EXPECT_TRUE(pairs.insert(std::minmax(pair.a.member, pair.b.member)).second);
            EXPECT_TRUE(busy.insert(pair.a.member).second && busy.insert(pair.b.member).second);
            return ExchangeResult{ExchangeStatus::Passed, ""};
        };
        sweep_group(group, [&](size_t, size_t, size_t) { busy.clear(); });
        EXPECT_EQ(pairs.size(), size * (size - 1) / 2);
    }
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
    EXPECT_TRUE(
        contains(report::sweep_text(sweep, report::Terminal()), "slow pair: n0 n0 with n7 n7: 30 us (median 2)"));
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
