#include <gmock/gmock.h>

#include <random>

#include "ibcheck/base/json.hpp"
#include "ibcheck/model/counters.hpp"
#include "ibcheck/report/history/builder.hpp"
#include "report/history/trend_rules.hpp"

namespace ibcheck::report {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::IsEmpty;

constexpr WallTime day_zero(1772452800s);  // 2026-03-02T12:00:00Z
constexpr const char* port = "mlx5_0:1";

WallTime day(int number) {
    return day_zero + number * 24h;
}

// Nine nodes that each run a clean job on each of 28 days.
struct Ranking : testing::Test {
    Ranking() {
        for (int node = 1; node <= 9; ++node) daily("n" + std::to_string(node), 0, 28, {});
    }

    void job(const std::string& node, WallTime from, WallTime to, const Counts& counts, End end = End::Host) {
        records.push_back({.time = from, .node = node, .event = Event::Prolog, .job = ++last_job});
        records.push_back(
            {.time = to, .node = node, .event = Event::Epilog, .job = last_job, .changes = {{port, end, counts}}});
    }
    void daily(const std::string& node, int from, int to, const Counts& counts, End end = End::Host) {
        for (int number = from; number < to; ++number) job(node, day(number), day(number) + 1h, counts, end);
    }
    Record& found(const std::string& node, WallTime time, const Code& kind, const std::string& peer = "") {
        Finding finding = kind("something");
        finding.node = node;
        finding.port = finding.peer_port = port;
        finding.peer = peer;
        return records.emplace_back(Record{.time = time,
                                           .node = node,
                                           .event = Event::Health,
                                           .verdict = verdict_of({finding}),
                                           .findings = {finding}});
    }
    void drain(const std::string& node, WallTime time) {
        found(node, time, code::link_flap).actions = {
            {.kind = ActionKind::Drain, .target = node, .outcome = Outcome::Done}};
    }
    void resume(const std::string& node, WallTime time) {
        records.push_back({.time = time,
                           .node = node,
                           .event = Event::Resume,
                           .actions = {{.kind = ActionKind::Resume, .target = node, .outcome = Outcome::Done}}});
    }

    std::vector<AtRisk> links() const {
        HistoryBuilder builder;
        for (const Record& record : records) builder.add(record);
        return std::move(builder).finish({}).trends;
    }
    std::vector<std::string> nodes() const {
        std::vector<std::string> names;
        for (const AtRisk& link : links()) names.push_back(link.node);
        return names;
    }

    std::vector<Record> records;
    JobId last_job = 0;
};

TEST(TrendRules, NameRealCodesAndCounters) {
    for (const TrendRule& rule : trend_rules) {
        const bool judged = any_in(all_counter_rules(), [&](const CounterRule& one) { return one.name == rule.name; });
        const bool retry = any_in(retry_counters, [&](const char* name) { return name == rule.name; });
        EXPECT_EQ(judged || retry, rule.source == TrendRule::Counter) << rule.name;
        const bool is_of_finding = rule.source == TrendRule::Finding || rule.source == TrendRule::IdleFinding;
        EXPECT_EQ(find_code(rule.name) != nullptr, is_of_finding) << rule.name;
    }
}

TEST_F(Ranking, TheHigherCountComesFirstWhateverItsCourse) {
    daily("n1", 14, 21, {{"symbol_error", 300}});
    daily("n2", 0, 28, {{"symbol_error", 100}});
    daily("n3", 21, 28, {{"symbol_error", 50}}, End::Far);
    EXPECT_THAT(nodes(), ElementsAre("n1", "n2", "n3"));
    EXPECT_EQ(links().at(2).symptoms.at(0).text(),
              "symbol_error +350 at the far end in 14d (peers: 0), rising: 350 in the last 7d, 0 in the 20d before");
}

TEST_F(Ranking, FallsComeBeforeErrorsAndErrorsBeforeWarnings) {
    for (int hour = 0; hour < 20; ++hour) found("n1", day(26) + hour * 1h, code::pcie_slow);
    daily("n2", 27, 28, {{"symbol_error", 15}});
    daily("n3", 27, 28, {{"symbol_error", 9000}, {"link_downed", 1}});
    daily("n4", 27, 28, {{"link_downed", 2}});
    EXPECT_THAT(nodes(), ElementsAre("n4", "n3", "n2", "n1"));
    EXPECT_EQ(links().at(1).symptoms.at(0).name, "link_downed");
}

TEST_F(Ranking, WhatEveryLinkShowsRanksNone) {
    for (int node = 1; node <= 9; ++node)
        daily("n" + std::to_string(node), 20, 28, {{"symbol_error", 100 + node}, {"link_downed", 1}});
    EXPECT_THAT(nodes(), IsEmpty());
    daily("n4", 20, 28, {{"symbol_error", 900}});
    EXPECT_THAT(nodes(), ElementsAre("n4"));
}

TEST_F(Ranking, WhatAJobCanRaiseOnlyAddsToOtherEvidence) {
    const Counts busy{{"port_xmit_discards", 60000}, {"local_ack_timeout_err", 90000}, {"rnr_nak_retry_err", 90000}};
    for (const char* node : {"n1", "n3"}) daily(node, 21, 28, busy);
    for (const char* node : {"n2", "n3"}) job(node, day(27) + 2h, day(27) + 3h, {{"link_error_recovery", 1}});
    EXPECT_THAT(nodes(), ElementsAre("n3", "n2"));
    job("n2", day(27) + 4h, day(27) + 5h, {{"link_error_recovery", 1}});
    EXPECT_THAT(nodes(), ElementsAre("n2", "n3"));
}

TEST_F(Ranking, OverlappingJobsAndBothEndsCountARiseOnce) {
    for (int hour = 2; hour < 6; ++hour)
        job("n1", day(26) + hour * 1h, day(26) + (hour + 5) * 1h, {{"link_downed", 1}});
    job("n1", day(26) + 2h, day(26) + 7h, {{"link_downed", 1}}, End::Far);
    for (int hour = 2; hour < 4; ++hour)
        job("n2", day(26) + hour * 1h, day(26) + (hour + 1) * 1h, {{"link_downed", 1}});
    EXPECT_THAT(nodes(), ElementsAre("n2", "n1"));
    EXPECT_EQ(links().at(0).symptoms.at(0).amount, 2U);
    EXPECT_EQ(links().at(1).symptoms.at(0).amount, 1U);
}

TEST_F(Ranking, ALinkStartsAfreshWhenItReturns) {
    for (const char* node : {"n1", "n2", "n3", "n4"}) {
        daily(node, 20, 25, {{"symbol_error", 5000}, {"link_downed", 3}});
        drain(node, day(24) + 2h);
    }
    drain("n2", day(3));
    resume("n2", day(24) + 5h);
    // The others were resumed by scontrol, which only their next jobs show.
    daily("n3", 26, 28, {{"symbol_error", 20}});
    daily("n5", 26, 28, {{"symbol_error", 20}});
    EXPECT_THAT(nodes(), ElementsAre("n3", "n5", "n2"));
    EXPECT_EQ(links().at(2).evidence().back(), "nothing stands out since its return at 2026-03-26 17:00");
}

TEST_F(Ranking, TheJobThatOutlastsADrainBringsNoNewEvidence) {
    job("n1", day(27) + 2h, day(27) + 9h, {{"link_downed", 3}});
    drain("n1", day(27) + 5h);
    EXPECT_THAT(nodes(), IsEmpty());
}

TEST_F(Ranking, AFlakyPairCountsAgainstThePortThatKeepsBeingNamed) {
    for (int peer = 2; peer <= 4; ++peer) {
        const JobId job = ++last_job;
        found("n" + std::to_string(peer), day(26) + peer * 10s, code::pair_flaky, "n1").job = job;
        // The other end records it too, by its own clock.
        records.push_back(records.back());
        records.back().node = "n1";
        records.back().time += 2s;
    }
    ASSERT_THAT(nodes(), ElementsAre("n1"));
    EXPECT_EQ(links().at(0).symptoms.at(0).amount, 3U);
}

TEST_F(Ranking, OrderCopiesAndAWrongClockChangeNothing) {
    for (int minute = 0; minute < 1500; ++minute)
        job("n1", day(26) + minute * 1min, day(26) + (minute + 2) * 1min, {{"symbol_error", 1 + minute % 7}});
    found("n2", day(25), code::link_errors);
    const std::string expected = json_line(to_json(links()));
    ASSERT_THAT(nodes(), ElementsAre("n1", "n2"));
    for (Record copy : std::vector(records)) {
        records.push_back(copy);
        copy.changes.clear();
        records.push_back(copy);
    }
    records.push_back({.time = wall_now() + 1000 * 24h, .node = "n9"});
    std::shuffle(records.begin(), records.end(), std::mt19937(1));
    EXPECT_EQ(json_line(to_json(links())), expected);
}

TEST_F(Ranking, APortThatWasSlowWithNoJobIsListedAtOnce) {
    found("n2", day(27), code::pair_slow);
    for (const int number : {25, 26, 27}) found("n3", day(number), code::pair_slow).job = ++last_job;
    EXPECT_THAT(nodes(), ElementsAre("n2"));
}

}  // namespace
}  // namespace ibcheck::report
