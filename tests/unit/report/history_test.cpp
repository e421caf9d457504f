#include <gmock/gmock.h>

#include "ibcheck/base/json.hpp"
#include "ibcheck/report/history/builder.hpp"
#include "ibcheck/report/write/html.hpp"
#include "ibcheck/report/write/report.hpp"
#include "report/read/pieces.hpp"
#include "report/read/record_line.hpp"

namespace ibcheck::report {
namespace {

using namespace std::chrono_literals;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

constexpr WallTime noon(1772452800s);  // 2026-03-02T12:00:00Z

Finding seen_on(const std::string& node, const Code& kind, const std::string& leaf = "leaf1") {
    Finding finding = kind("something");
    finding.node = node;
    finding.port = "mlx5_0:1";
    finding.cable.switch_name = leaf;
    finding.cable.switch_port = 3;
    return finding;
}

Finding between(const std::string& node, const std::string& peer, const Code& kind = code::pair_flaky) {
    Finding finding = seen_on(node, kind);
    finding.peer = peer;
    finding.peer_port = "mlx5_0:1";
    return finding;
}

// Job N starts N hours after noon.
Record check(const std::string& node, JobId job, Findings findings = {}, Actions actions = {}) {
    Record record{.time = noon + std::chrono::hours(job), .node = node, .event = Event::Prolog, .job = job};
    record.verdict = verdict_of(findings);
    record.findings = std::move(findings);
    record.actions = std::move(actions);
    return record;
}

Record drain(const std::string& node, JobId job, Outcome outcome = Outcome::Done, const std::string& leaf = "leaf1") {
    return check(node, job, {seen_on(node, code::link_flap, leaf)},
                 {{.kind = ActionKind::Drain, .target = node, .outcome = outcome, .detail = ""}});
}

History history_of(const std::vector<Record>& records) {
    HistoryBuilder builder;
    for (const Record& record : records) builder.add(record);
    return std::move(builder).finish({});
}

// A flaky pair in each of a run of jobs, recorded at both ends.
std::vector<Record> flaky(const std::vector<std::pair<std::string, std::string>>& pairs) {
    std::vector<Record> records;
    JobId job = 0;
    for (const auto& [node, peer] : pairs) {
        records.push_back(check(node, ++job, {between(node, peer)}));
        records.push_back(check(peer, job, {between(node, peer)}));
    }
    return records;
}

slurm::NodeStatus with_reason(const std::string& node, const std::string& reason) {
    slurm::NodeStatus status;
    status.name = node;
    status.drained = true;
    status.reason = reason;
    status.reason_time = noon;
    return status;
}

slurm::NodeStatus drained(const std::string& node, const std::string& leaf, unsigned cap = 0) {
    const Evidence evidence{.time = noon, .job = 7, .finding = seen_on(node, code::link_flap, leaf), .cap = cap};
    slurm::NodeStatus status = with_reason(node, slurm::drain_reason(evidence));
    status.comment = slurm::node_comment(evidence);
    return status;
}

TEST(Drains, ListsOnlyOursBySwitchWithUnknownSwitchesLast) {
    const Drains drains = Drains::of({drained("n1", ""),
                                      drained("n10", "leaf2"),
                                      drained("n2", "leaf10"),
                                      drained("n9", "leaf2"),
                                      with_reason("n3", "bad disk"),
                                      {.name = "n4"}},
                                     {10, false});
    std::vector<std::string> nodes;
    for (const Evidence& evidence : drains.drained) nodes.push_back(evidence.finding.node);
    EXPECT_THAT(nodes, ElementsAre("n9", "n10", "n2", "n1"));
    EXPECT_FALSE(drains.cap_reached());
    const std::string text = drains_text(drains, {}, noon + 3h);
    EXPECT_THAT(text, HasSubstr("ibcheck holds 4 of 6 nodes drained."));
    EXPECT_THAT(text, HasSubstr("Switch leaf2: n[9-10]. Look at the switch before the cables."));
    EXPECT_THAT(text, HasSubstr("(3h ago)"));
}

TEST(Drains, TheCapInTheEvidenceBeatsThisHostsConfiguration) {
    const Report report{noon, Drains::of({drained("n1", "leaf1", 1), {.name = "n2"}}, {10, false})};
    const Json::Value json = report_json(report);
    EXPECT_TRUE(json["cap_reached"].asBool());
    EXPECT_EQ(json["drains"][0]["cable"]["switch"], "leaf1");
    EXPECT_FALSE(json.isMember("history"));
    for (const std::string& output : {report_text(report, {}), report_csv(report), report_html(report)}) {
        EXPECT_THAT(output, HasSubstr("MaxDrained is 1"));
        EXPECT_THAT(output, HasSubstr("link.flap"));
    }
}

TEST(Drains, NoneHeldIsOneLine) {
    EXPECT_EQ(drains_text(Drains::of({{.name = "n1"}, {.name = "n2"}}, {}), {}, noon),
              "ibcheck holds none of the 2 nodes drained.\n");
}

TEST(Drains, OnlyAPlainAddressGoesIntoACommand) {
    Finding finding = seen_on("n1", code::link_flap);
    finding.cable.model = "MT4129";
    finding.cable.pci = "0000:18:00.0";
    EXPECT_EQ(serial_command(finding), "mlxlink -d 0000:18:00.0 -m");
    finding.cable.pci = "0000:18:00.0; echo";
    EXPECT_EQ(serial_command(finding), "");
}

TEST(RecordLine, TellsDamageFromOtherPeoplesLines) {
    using Kind = RecordLine::Kind;
    const std::string record = json_line(to_json(drain("n1", 1)));
    const std::vector<std::pair<std::string, Kind>> cases{
        {record, Kind::Record},
        {"2026-03-02 n1 [daemon.err] ibcheck " + record, Kind::Record},
        {"Mar  2 12:00:00 n1 bash[7]: echo " + record, Kind::Unrecognised},
        {"<27>1 2026-03-02T12:00:00Z n1 ibcheck - - - " + record, Kind::Record},
        {"Mar  2 12:00:00 n1 ibcheck: " + record.substr(0, 90), Kind::Damaged},
        {record.substr(record.size() - 60), Kind::Damaged},
        {R"({"format":1,"node":"n1","event":"prolog","time":"2026-03-02T12:00:00Z"})", Kind::Damaged},
        {R"({"format":2,"findings":"changed"})", Kind::Later},
        {R"(Mar  2 12:00:00 n1 dockerd[7]: {"format":2,"event":)", Kind::Unrelated},
        {"Mar  2 12:00:00 n1 ibcheck[7]: unknown key {x", Kind::Unrelated},
        {"Mar  2 12:00:00 n1 ibcheck: message repeated 2 times: [ " + record + "]", Kind::Unrelated},
        {R"({"SYSLOG_IDENTIFIER":"sshd","MESSAGE":"{"})", Kind::Unrelated},
        {R"({"SYSLOG_IDENTIFIER":"ibcheck","MESSAGE":null})", Kind::Withheld},
    };
    for (const auto& [line, kind] : cases) EXPECT_EQ(RecordLine::parse(line).at(0).kind, kind) << line;
}

// An unknown member sends a line past the short cut, to jsoncpp.
TEST(RecordLine, TheShortCutReadsWhatJsoncppReads) {
    Record record =
        check("n1", 7, {between("n1", "n2")},
              {{.kind = ActionKind::Requeue, .target = "7", .outcome = Outcome::Capped, .detail = "a, b} and {c"}});
    record.changes = {{"mlx5_0:1", End::Far, {{"symbol_error", UINT64_MAX}}}, {"mlx5_1:1", End::Host, {}}};
    record.took = Seconds(0.137);
    const std::string line = json_line(to_json(record));
    Json::Value entry;
    entry["SYSLOG_IDENTIFIER"] = "ibcheck";
    entry["MESSAGE"] = line;
    for (const std::string& text : {line, R"({"new":1,)" + line.substr(1), json_line(entry)})
        EXPECT_EQ(json_line(to_json(RecordLine::parse(text).at(0).record)), line);
    for (size_t length = 1; length < line.size(); ++length)
        EXPECT_EQ(RecordLine::parse(line.substr(0, length)).at(0).kind, RecordLine::Kind::Damaged) << length;
}

TEST(Pieces, WhatJsonPrintsIsOnePieceHoweverItArrives) {
    const Json::Value record = to_json(drain("n1", 1));
    std::vector<std::string> found;
    Pieces pieces(
        [&](const Piece& piece) { found.push_back(json_line(to_json(RecordLine::parse(piece.text).at(0).record))); });
    for (const char letter : json_indented(record) + json_indented(record)) pieces.add({&letter, 1});
    pieces.finish();
    EXPECT_THAT(found, ElementsAre(json_line(record), json_line(record)));
}

TEST(History, ACutCopyAddsNothingWhicheverComesFirst) {
    Record whole = drain("n1", 1);
    whole.findings.push_back(seen_on("n1", code::pcie_slow));
    for (const History& history : {history_of({whole, drain("n1", 1)}), history_of({drain("n1", 1), whole, whole})}) {
        EXPECT_EQ(history.checks.count, 1U);
        EXPECT_EQ(history.done.drains.times.count, 1U);
        EXPECT_EQ(history.findings, (Counts{{"link.flap", 1}, {"pcie.slow", 1}}));
    }
}

TEST(History, AStopCountsOnceAndTakesItsCauseFromAnyMember) {
    const Action requeue{.kind = ActionKind::Requeue, .target = "1", .outcome = Outcome::Done, .detail = ""};
    Record bystander = check("n3", 1, {}, {requeue});
    bystander.time -= 1s;  // across the edge of a span
    const Finding broken = between("n1", "n2", code::path_broken);
    const History history =
        history_of({bystander, check("n1", 1, {broken}, {requeue}), check("n2", 1, {broken}, {requeue})});
    EXPECT_EQ(history.findings.at("path.broken"), 1U);
    ASSERT_EQ(history.events.size(), 1U);
    EXPECT_EQ(history.events[0].cause.value_or(Finding()).code, "path.broken");
}

TEST(History, AnotherAttemptOrAReusedJobIdIsAnotherStop) {
    std::vector<Record> records(
        3, check("n1", 1, {}, {{.kind = ActionKind::Requeue, .target = "1", .outcome = Outcome::Done, .detail = ""}}));
    records[1].attempt = 1;
    records[2].time += 24h;
    EXPECT_EQ(history_of(records).done.stops.times.count, 3U);
}

TEST(History, ADrainThatStandsIsNoRepeatOffence) {
    const History history =
        history_of({drain("n1", 1), drain("n1", 2, Outcome::Already), drain("n2", 4), drain("n2", 3)});
    ASSERT_EQ(history.offenders.size(), 1U);
    EXPECT_EQ(history.offenders[0].node, "n2");
    EXPECT_EQ(history.offenders[0].account(), "drained 2 times (link.flap x2)");
}

TEST(History, DrainsThatWereNotMadeAreFoldedByPort) {
    const History history = history_of(
        {drain("n1", 1, Outcome::Observed), drain("n1", 2, Outcome::Observed), drain("n2", 3, Outcome::Capped)});
    EXPECT_THAT(history.events, IsEmpty());
    ASSERT_EQ(history.withheld.size(), 2U);
    EXPECT_EQ(history.withheld[1].times.count, 2U);
    EXPECT_EQ(history.observed.drains.nodes.text(), "n1");
    EXPECT_TRUE(history.cap_reached());
}

TEST(History, UnknownsAreGroupedByCauseAndNotByName) {
    const History history = history_of({check("n1", 1, {code::peer_absent("n7 did not connect")}),
                                        check("n2", 2, {code::peer_absent("n[8-9] did not connect")}),
                                        check("n2", 3, {code::peer_absent("n8 refused the credential")})});
    EXPECT_EQ(history.verdicts.at("unknown"), 3U);
    ASSERT_EQ(history.doubts.size(), 2U);
    EXPECT_EQ(history.doubts[0].times.count, 2U);
}

TEST(History, TheListsAreBoundedAndTheCountsAreNot) {
    std::vector<Record> records;
    for (JobId job = 3000; job > 0; --job) records.push_back(drain("n1", job));
    const History history = history_of(records);
    EXPECT_EQ(history.done.drains.times.count, 3000U);
    EXPECT_EQ(history.events.front().job, 3000U);
    EXPECT_EQ(history.events.back().job, 1001U);
    EXPECT_THAT(history.notes, Contains(HasSubstr("2000 of 3000 events")));
    Trouble drawn;
    for (const auto& slot : history.switches.at(0).slots) drawn += slot.second;
    EXPECT_EQ(drawn.drains, 3000U);
    EXPECT_LE(history.switches.at(0).slots.size(), 97U);
}

TEST(Suspects, ThePortInCommonIsNamedAtEitherEnd) {
    const History history = history_of(flaky({{"n1", "n5"}, {"n5", "n2"}, {"n3", "n5"}}));
    ASSERT_EQ(history.suspects.size(), 1U);
    EXPECT_EQ(history.suspects[0].node, "n5");
    EXPECT_EQ(history.suspects[0].named.count, 3U);
    EXPECT_EQ(history.suspects[0].partners.text(), "n[1-3]");
    EXPECT_EQ(history.suspects[0].cable.far_end(), "leaf1:3");
}

TEST(Suspects, OnePartnerOrOneJobProvesNothing) {
    EXPECT_THAT(history_of(flaky({{"n1", "n2"}, {"n2", "n1"}, {"n1", "n2"}})).suspects, IsEmpty());
    EXPECT_THAT(history_of({check("n1", 1, {between("n1", "n2"), between("n1", "n3")})}).suspects, IsEmpty());
}

TEST(Suspects, ASoundPortThatMetTwoBadOnesIsNotNamed) {
    std::vector<std::pair<std::string, std::string>> pairs{{"bad1", "sound"}, {"bad2", "sound"}};
    for (const std::string other : {"a", "b", "c", "d"}) {
        pairs.emplace_back("bad1", other + "1");
        pairs.emplace_back("bad2", other + "2");
    }
    const History history = history_of(flaky(pairs));
    ASSERT_EQ(history.suspects.size(), 2U);
    EXPECT_EQ(history.suspects[1].node, "bad2");
}

TEST(Suspects, ALaterDrainClosesTheCase) {
    std::vector<Record> records = flaky({{"n5", "n1"}, {"n5", "n2"}});
    records.push_back(drain("n5", 9));
    EXPECT_THAT(history_of(records).suspects, IsEmpty());
}

TEST(Deduplicator, SaysWhenItIsFullAndStillKnowsWhatItHas) {
    Deduplicator seen(2);
    EXPECT_FALSE(seen.note(1, 5) || seen.note(2) || seen.overflowed());
    EXPECT_TRUE(!seen.note(3) && seen.overflowed());
    EXPECT_EQ(seen.note(1), 5U);
}

TEST(Html, TextIsEscapedInContentAndAttributes) {
    EXPECT_EQ(element("b", {{"title", "\"'&"}, {"id", ""}}, "<i>\x1b").markup(),
              R"(<b title="&quot;&#39;&amp;">&lt;i&gt;?</b>)");
}

TEST(Html, HeldAndPastDrainsOfOneSwitchAreOneProblem) {
    const std::string page = report_html({noon + 9h, Drains::of({drained("n1", "leaf1")}, {}),
                                          history_of({drain("n1", 0), drain("n2", 2), drain("n3", 3)})});
    EXPECT_THAT(page, HasSubstr("n[1-3]. In the records: 3 drains, 3 faults.<b> Look at the switch"));
    EXPECT_THAT(page, HasSubstr("held drained</span>"));
    EXPECT_THAT(page, Not(HasSubstr("switch-1")));
}

TEST(NamedCables, TheCablesOfASpineThatDiedAreOneRow) {
    NamedCables cables;
    for (int leaf = 1; leaf <= 9; ++leaf) {
        const std::string name = "leaf" + std::to_string(leaf), spine = leaf <= 6 ? "a" : "b";
        const WallTime time = noon + std::chrono::hours(leaf == 6 ? 24 : 0);
        cables.add({.code = "fabric.uplinks", .between = {{name, name, 30}, {spine, spine, leaf}}}, time);
    }
    ASSERT_EQ(cables.ranked().size(), 5U);
    EXPECT_EQ(cables.ranked().front().name(), "leaf1:30 <-> a:1, and 4 more of that switch");
}

TEST(NamedCables, OneCableIsOneRowFromWhicheverSideItWasNamed) {
    const SwitchPort leaf{"leaf", "0x1", 7};
    const SwitchPort spine{"spine", "0x2", 1};
    NamedCables cables;
    const auto add = [&](const char* node, const char* peer, const SwitchPort& near, const SwitchPort& far) {
        cables.add({.code = "path.cable", .node = node, .peer = peer, .between = {near, far}}, noon);
    };
    add("n1", "n10", leaf, {});
    add("n10", "n1", spine, leaf);
    add("n9", "n2", spine, {});
    add("n1", "n3", {"leaf", "0x1", 8}, {});
    const std::vector<NamedCable> ranked = cables.ranked();
    ASSERT_EQ(ranked.size(), 2U);
    EXPECT_EQ(ranked[0].name() + ": " + ranked[0].pairs_text(), "spine:1 <-> leaf:7: n1 - n10, n2 - n9");
    EXPECT_EQ(ranked[0].times.count, 3U);
}

}  // namespace
}  // namespace ibcheck::report
