#include <gmock/gmock.h>

#include <cstdlib>

#include "ibcheck/report/job/job_report.hpp"

namespace ibcheck::report {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::Not;

Record prolog(const std::string& node, Findings findings = {}) {
    Record record{.time = WallTime(std::chrono::hours(1)), .node = node, .event = Event::Prolog, .job = 42};
    for (Finding& finding : findings) finding.node = node;
    record.level = Level::Pairs;
    record.verdict = verdict_of(findings);
    record.findings = std::move(findings);
    record.ports = 1;
    return record;
}

Record epilog(const std::string& node, Counts counts = {}, Findings findings = {}) {
    Record record = prolog(node, std::move(findings));
    record.event = Event::Epilog;
    record.changes = {{"mlx5_0:1", End::Host, std::move(counts)}, {"mlx5_0:1", End::Far, {}}};
    return record;
}

slurm::JobStatus with_comment(const std::string& comment) {
    slurm::JobStatus status;
    status.admin_comment = comment;
    return status;
}

JobReport ask(const std::vector<Record>& records, const Result<slurm::JobStatus>& status = slurm::JobStatus()) {
    JobRecords job(42);
    for (const Record& record : records) job.add(record);
    return JobReport::of(job, {}, status);
}

TEST(JobReport, NoNeedsAnEpilogWithCountersFromEveryNodeSeen) {
    EXPECT_EQ(ask({prolog("n1"), epilog("n1", {{"symbol_error", 1}})}).answer, Answer::No);
    EXPECT_EQ(ask({}).answer, Answer::Unknown);
    EXPECT_EQ(ask({prolog("n1")}).answer, Answer::Unknown);
    EXPECT_EQ(ask({prolog("n1"), epilog("n1"), prolog("n2")}).answer, Answer::Unknown);
    Record unsampled = epilog("n1");
    unsampled.changes.clear();
    EXPECT_EQ(ask({prolog("n1"), unsampled}).answer, Answer::Unknown);
    unsampled.ports = 0;
    EXPECT_THAT(ask({unsampled}).reason, HasSubstr("No RDMA port"));
}

TEST(JobReport, ACheckThatDidNotFinishClearsNothing) {
    const JobReport report = ask({prolog("n1", {code::peer_absent("n2 did not connect")}), epilog("n1")});
    EXPECT_EQ(report.answer, Answer::Unknown);
    EXPECT_THAT(report.reason, HasSubstr("n2 did not connect"));
}

TEST(JobReport, OnlyWhatCouldHurtTrafficRaisesTheAnswer) {
    EXPECT_EQ(ask({epilog("n1", {}, {code::link_flap("link_downed +2")})}).answer, Answer::Yes);
    EXPECT_EQ(ask({prolog("n1", {code::pair_flaky("then passed")}), epilog("n1")}).answer, Answer::Maybe);
    EXPECT_EQ(ask({epilog("n1", {{"link_downed", 1}})}).answer, Answer::Maybe);
    EXPECT_EQ(ask({prolog("n1", {code::stack_skew("later digits")}), epilog("n1")}).answer, Answer::No);
}

TEST(JobReport, ABystandersRecordShowsThatTheJobWasStopped) {
    Record bystander = prolog("n3");
    bystander.actions = {{.kind = ActionKind::Requeue, .target = "42", .outcome = Outcome::Done, .detail = ""}};
    const JobReport report = ask({bystander});
    EXPECT_EQ(report.answer, Answer::Yes);
    EXPECT_THAT(report.reason, HasSubstr("whose records were not read"));
}

TEST(JobReport, SaysWhetherTheSwitchEndsWereRead) {
    Record near_only = epilog("n2");
    near_only.changes.pop_back();
    EXPECT_THAT(ask({epilog("n1")}).attempts.at(0).not_examined, Not(Contains(HasSubstr("switch ends"))));
    EXPECT_THAT(ask({epilog("n1"), near_only}).attempts.at(0).not_examined,
                Contains(HasSubstr("switch ends of the cables of n2")));
}

TEST(JobReport, SyslogsCopyDoesNotHideTheCounters) {
    const Record whole = epilog("n1", {{"symbol_error", 500}}, {code::link_errors("symbol_error +500")});
    Record cut = whole;
    cut.changes.clear();
    for (const JobReport& report : {ask({whole, cut}), ask({cut, whole})})
        EXPECT_EQ(report.attempts.at(0).changes.at("n1").size(), 2U);
}

TEST(JobReport, ACleanAttemptDoesNotAnswerForALaterOne) {
    slurm::JobStatus status;
    status.attempt = 1;
    EXPECT_EQ(ask({prolog("n1"), epilog("n1")}, status).answer, Answer::Unknown);
}

TEST(JobReport, TheAdminCommentAloneCanSayYesButNeverNo) {
    const auto answer = [](const slurm::JobNote& note) { return ask({}, with_comment(note.text())).answer; };
    EXPECT_EQ(
        answer({.stops = 1, .attempt = 0, .lines = {"n1 path.broken rxe0:1: cannot reach n2", "job 42 is requeued"}}),
        Answer::Yes);
    EXPECT_EQ(answer({.stops = 0, .attempt = 0, .lines = {"n1 link.flap mlx5_0:1: link_downed +2 in 3h (limit 2)"}}),
              Answer::Yes);
    EXPECT_EQ(answer({.stops = 0,
                      .attempt = 0,
                      .lines = {"n1 link.flap mlx5_0:1: link_downed +1 in 3h (limit 1 for a warning)"}}),
              Answer::Maybe);
    EXPECT_EQ(answer({.stops = 0, .attempt = 0, .lines = {"n1 pair.flaky rxe0:1: failed against n2, then passed"}}),
              Answer::Maybe);
    for (const char* comment : {"", "billing code 7"}) {
        const JobReport report = ask({}, with_comment(comment));
        EXPECT_EQ(report.answer, Answer::Unknown);
        EXPECT_FALSE(report.has_evidence());
    }
}

TEST(JobReport, AnotherNodesNoteOutweighsThisNodesCleanRecords) {
    const JobReport report = ask({prolog("n1"), epilog("n1")}, with_comment("ibcheck: n2 port.down mlx5_0:1: DOWN"));
    EXPECT_THAT(job_text(report, "", {200}), HasSubstr("Was it the network? Yes. The AdminComment"));
    EXPECT_EQ(job_json(report)["admin_comment"]["lines"][0], "n2 port.down mlx5_0:1: DOWN");
}

}  // namespace
}  // namespace ibcheck::report
