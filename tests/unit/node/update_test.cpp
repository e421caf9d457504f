#include "node/update.hpp"

#include <gtest/gtest.h>

namespace ibcheck::node {
namespace {

using namespace std::chrono_literals;

class Update : public testing::Test {
  protected:
    Update() { judgement.history.boot_id = state.history.boot_id = snapshot.boot_id; }
    State after(CheckKind kind, bool tested = true, std::chrono::hours later = 0h) const {
        return with_judgement(state, snapshot, judgement, {.kind = kind, .job = 7}, tested, now + later);
    }

    const WallTime now = wall_now();
    const Evidence conviction{.time = now, .finding = code::pair_unreachable("")};
    Snapshot snapshot{.boot_id = "first", .uptime = 24h};
    judge::Judgement judgement{.passed = true};
    State state;
};

TEST_F(Update, AFaultInTheCountersIsKeptUntilSlurmIsTold) {
    judgement.counter_findings = {code::link_flap("")};
    judgement.counter_findings[0].severity = Severity::Warn;
    EXPECT_FALSE(after(CheckKind::JobEnd).pending);
    judgement.counter_findings[0].severity = Severity::Fault;
    EXPECT_EQ(after(CheckKind::JobEnd).pending.value_or(Evidence()).job, 7U);
    EXPECT_EQ(after(CheckKind::JobEnd).last_trouble, now);
}

TEST_F(Update, APendingFaultEndsWithAReseatARebootOrADay) {
    state.pending = conviction;
    EXPECT_TRUE(after(CheckKind::Health, true, 23h).pending);
    EXPECT_FALSE(after(CheckKind::Health, true, 25h).pending);
    judgement.flapped = true;
    EXPECT_TRUE(after(CheckKind::JobEnd).pending) << "a link that fell during a job was not reseated";
    EXPECT_FALSE(after(CheckKind::Health).pending);
    judgement.flapped = false;
    snapshot.boot_id = "second";
    EXPECT_FALSE(after(CheckKind::Health).pending);
}

TEST_F(Update, OnlyALoopbackThatRanRenewsThePass) {
    state.passed_at = 1h;
    EXPECT_EQ(after(CheckKind::JobStart).passed_at, snapshot.uptime);
    EXPECT_EQ(after(CheckKind::LoneJobStart, false).passed_at, state.passed_at);
    judgement.passed = false;
    EXPECT_FALSE(after(CheckKind::LoneJobStart, false).passed_at);
}

TEST_F(Update, ASharedFaultIsForgottenOnlyByACheckThatCouldSeeIt) {
    state.shared = {"port.down mlx5_0:1", "loopback.failed mlx5_0:1"};
    EXPECT_EQ(after(CheckKind::JobEnd, false).shared, std::vector<std::string>{"loopback.failed mlx5_0:1"});
    EXPECT_TRUE(after(CheckKind::Health).shared.empty());
}

TEST_F(Update, AJobsStartOrSlurmsWordShowsAResume) {
    state.out_of_service = true;
    state.pending = conviction;
    EXPECT_TRUE(with_service_noted(state, {.kind = CheckKind::JobEnd}).pending);
    EXPECT_TRUE(with_service_noted(state, {.kind = CheckKind::Health, .out_of_service = true}).pending);
    EXPECT_FALSE(with_service_noted(state, {.kind = CheckKind::Health, .out_of_service = false}).pending);
    const State started = with_service_noted(state, {.kind = CheckKind::JobStart});
    EXPECT_TRUE(!started.pending && !started.out_of_service && started.unanswered);
}

}  // namespace
}  // namespace ibcheck::node
