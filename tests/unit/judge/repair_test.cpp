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
    port.samples = {{.source = "switch", .end = End::Far, .values = far_end}};
    return port;
}

bool returns(const Code& kind, const WitnessTest& test, bool by_hand, const std::string& port = "a:1") {
    Finding cause = kind("");
    cause.port = port;
    return static_cast<bool>(judge_repair(cause, {port_named("a"), port_named("b")}, test, by_hand));
}

TEST(Repair, NeedsWitnessesOnTheRailThatFailed) {
    EXPECT_TRUE(returns(code::pair_unreachable, {.passed = {"a:1"}}, false));
    EXPECT_FALSE(returns(code::pair_unreachable, {.passed = {"b:1"}}, true));
    EXPECT_FALSE(returns(code::pair_unreachable, {.passed = {"a:1"}}, true, "renamed:1"));
    EXPECT_TRUE(returns(code::pair_unreachable, {.passed = {"a:1", "b:1"}}, true, "renamed:1"));
}

TEST(Repair, OfErrorsNeedsALoadOrAPersonAndOfAPortOnlyItsOwnTests) {
    EXPECT_FALSE(returns(code::link_errors, {}, false));
    EXPECT_FALSE(returns(code::link_errors, {.passed = {"a:1"}}, false));
    EXPECT_TRUE(returns(code::link_errors, {.passed = {"a:1"}, .load = Seconds(5)}, false));
    EXPECT_TRUE(returns(code::link_errors, {}, true));
    EXPECT_TRUE(returns(code::port_down, {}, false));
    EXPECT_FALSE(returns(code::port_down, {.passed = {"a:1"}, .against = {code::pair_flaky("")}}, true));
}

TEST(Repair, IsNotProvenByACounterThatIsFull) {
    Finding cause = code::link_errors("");
    cause.port = "a:1";
    const WitnessTest test{.passed = {"a:1"}, .load = Seconds(5)};
    EXPECT_FALSE(judge_repair(cause, {port_named("a", {{"symbol_error", 65535}})}, test, true));
    EXPECT_TRUE(judge_repair(cause, {port_named("a", {{"symbol_error", 65534}, {"link_downed", 255}})}, test, true));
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
