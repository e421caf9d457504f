#include "ibcheck/judge/repair.hpp"

#include <gtest/gtest.h>

#include "fakes/fake_node.hpp"
#include "fakes/scripted_group.hpp"
#include "ibcheck/config/config.hpp"
#include "ibcheck/pairtest/repair.hpp"

namespace ibcheck::judge {
namespace {

Port port_named(const std::string& device, const Counts& far_end = {}) {
    Port port;
    port.adapter.name = port.adapter.pci = device;
    port.checked = true;
    port.state = PortState::Active;
    port.samples = {{.source = "switch", .end = End::Far, .values = far_end}};
    return port;
}

Finding cause_of(const Code& kind, const std::string& port = "a:1") {
    Finding cause = kind("");
    cause.port = port;
    return cause;
}

bool returns(const Findings& causes, const WitnessTest& test) {
    return static_cast<bool>(judge_repair(causes, {port_named("a"), port_named("b")}, test));
}

TEST(Repair, NeedsWitnessesOnEachRailThatFailed) {
    EXPECT_TRUE(returns({cause_of(code::pair_unreachable)}, {.passed = {"a:1"}}));
    EXPECT_FALSE(
        returns({cause_of(code::pair_unreachable), cause_of(code::pair_unreachable, "b:1")}, {.passed = {"a:1"}}));
    EXPECT_FALSE(returns({cause_of(code::pair_unreachable, "renamed:1")}, {.passed = {"a:1"}}));
    EXPECT_TRUE(returns({cause_of(code::pair_unreachable, "renamed:1")}, {.passed = {"a:1", "b:1"}}));
}

TEST(Repair, OfACableNeedsItsWholeLoadAndOfAPortOnlyItsOwnTests) {
    for (const Code* kind : {&code::link_errors, &code::link_flap, &code::pair_corrupt}) {
        EXPECT_FALSE(returns({cause_of(*kind)}, {}));
        EXPECT_FALSE(returns({cause_of(*kind)}, {.passed = {"a:1"}}));
        EXPECT_TRUE(returns({cause_of(*kind)}, {.passed = {"a:1"}, .load = Seconds(5)}));
    }
    EXPECT_TRUE(returns({cause_of(code::port_down)}, {}));
    EXPECT_FALSE(returns({cause_of(code::port_down)}, {.passed = {"a:1"}, .against = {code::pair_flaky("")}}));
}

TEST(Repair, IsNotProvenByACounterThatIsFull) {
    const Findings causes{cause_of(code::link_errors)};
    const WitnessTest test{.passed = {"a:1"}, .load = Seconds(5)};
    EXPECT_FALSE(judge_repair(causes, {port_named("a", {{"symbol_error", 65535}})}, test));
    EXPECT_TRUE(judge_repair(causes, {port_named("a", {{"symbol_error", 65534}, {"link_downed", 255}})}, test));
}

TEST(Load, ThatIsCutShortCountsAsNone) {
    Scripted group("aaa");
    group.limit = Seconds(3);
    group.fails(
        [&](const Pair& pair) { return pair.stream > Seconds(0) && (group.clock += Seconds(1)) > Seconds(99); });
    EXPECT_EQ(pairtest::test_driver(group, Seconds(5), {}, 1).load, Seconds(0));
}

TEST(Load, ProvesARepairOnlyOfFrequentErrorsOrAfterWorkOnTheCable) {
    const auto proves = [](const Series& series) {
        State state;
        state.drains = {state.booted + std::chrono::seconds(4000)};
        state.known_ports["key"].name = "a:1";
        state.history.ports["key"].series["counters"] = series;
        Finding cause = code::link_errors("");
        cause.port = "a:1";
        return load_can_prove(state, cause, Seconds(5));
    };
    const auto rise = [](const char* counter, uint64_t count, double to) {
        return Series{.deltas = {{.from = Seconds(to - 3600), .to = Seconds(to), .counts = {{counter, count}}}}};
    };
    EXPECT_FALSE(proves(rise("symbol_error", 200, 3999)));
    EXPECT_TRUE(proves(rise("symbol_error", 9000, 3999)));
    EXPECT_FALSE(proves(rise("link_downed", 1, 3999)));
    EXPECT_TRUE(proves(rise("link_downed", 1, 8000)));
    EXPECT_TRUE(proves({.first_at = Seconds(5000)}));
}

TEST(Load, CountsOneErrorAtEitherEndButNeitherCongestionNorAResetNorWhatTheSiteIgnores) {
    const auto after = [](const Counts& counts, const std::string& text = "") {
        const Counts before{{"symbol_error", 7}, {"port_xmit_discards", 0}};
        return summary_of(judge_load({port_named("a", before)}, {port_named("a", counts)},
                                     config::Config::parse(text, "test")->resolve("n1")));
    };
    EXPECT_EQ(after({{"symbol_error", 8}}), "fault link.errors a:1");
    EXPECT_EQ(after({{"symbol_error", 0}, {"port_xmit_discards", 900}}), "");
    EXPECT_EQ(after({{"symbol_error", 8}}, "Counter=symbol_error Fault=never"), "");
}

TEST(Witnesses, ThatAreDeadThemselvesSayNothingAgainstTheNode) {
    Scripted group("aaaab");
    group.fails([](const Pair& pair) { return Scripted::has(pair, 1) || Scripted::has(pair, 4); });
    const WitnessTest test = pairtest::test_driver(group, Seconds(0), {}, 1);
    EXPECT_EQ(summary_of(test.against), "");
    EXPECT_EQ(test.passed, std::vector<std::string>{"n0"});
}

TEST(Witnesses, HoldANodeThatReachesNoneOfThemEvenWhereTheyCannotConvictIt) {
    Scripted group("abc");
    group.fails([](const Pair& pair) { return Scripted::has(pair, 0); });
    EXPECT_EQ(pairtest::test_driver(group, Seconds(0), {}, 1).against.at(0).code, "path.broken");
}

TEST(Witnesses, LoadTheNodeForTheTimeAskedAndNoticeAFailureUnderIt) {
    for (const double fails_at : {99.0, 3.0}) {
        Scripted group("aaa");
        group.fails([&](const Pair& pair) {
            return pair.stream > Seconds(0) && (group.clock += Seconds(1)) >= Seconds(fails_at);
        });
        const WitnessTest test = pairtest::test_driver(group, Seconds(5), {}, 1);
        EXPECT_EQ(test.load, Seconds(fails_at > 5 ? 5 : 0));
        EXPECT_EQ(test.against.size(), fails_at > 5 ? 0U : 1U);
    }
}

TEST(Witnesses, ThatRunAJobCarryNoTestOfTheLineRate) {
    Scripted group("aaaa");
    std::set<size_t> streamed;
    group.behaviour = [&](const Pair& pair) {
        if (pair.stream > Seconds(0)) streamed.insert({pair.a.member, pair.b.member});
        return ExchangeResult{ExchangeStatus::Passed, "", {2, 90}};
    };
    EXPECT_EQ(pairtest::test_driver(group, Seconds(0), {"n0", "n1", "n3"}, 1).line_rates.size(), 1U);
    EXPECT_EQ(streamed, (std::set<size_t>{0, 1, 3}));
}

}  // namespace
}  // namespace ibcheck::judge
