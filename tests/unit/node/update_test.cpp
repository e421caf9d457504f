#include "node/update.hpp"

#include <gtest/gtest.h>

namespace ibcheck::node {
namespace {

using namespace std::chrono_literals;
using Stage = OpenFault::Stage;

class Update : public testing::Test {
  protected:
    Update() {
        judgement.history.boot_id = state.history.boot_id = snapshot.boot_id;
        for (const char* name : {"a", "b"})
            snapshot.ports.push_back({.adapter = {.name = name}, .state = PortState::Active, .checked = true});
    }

    static Finding on_a(const Code& kind) {
        Finding finding = kind("");
        finding.port = "a:1";
        return finding;
    }
    void open(const Code& kind, Stage stage = Stage::Due) {
        const bool once = kind.life.sign == Life::Counters;
        state.faults.emplace_back(OpenFault::of({.time = now, .finding = on_a(kind)}, once)).stage = stage;
    }
    State after(CheckKind kind, bool tested = true, std::chrono::hours later = 0h) const {
        return with_judgement(state, snapshot, judgement, {.kind = kind, .job = 7}, {settings, now + later, tested});
    }
    static std::string table(const State& of) {
        std::vector<std::string> rows;
        for (const OpenFault& fault : of.faults) rows.push_back(fault.finding().code + " " + name_of(fault.stage));
        return join(rows, ", ");
    }

    const WallTime now = wall_now();
    const config::Settings settings;
    Snapshot snapshot{.boot_id = "first", .uptime = 24h};
    judge::Judgement judgement{.passed = true};
    State state{.hostname = "n1"};
};

TEST_F(Update, AFaultInTheCountersIsOpenedWithTheSamplesThatShowedIt) {
    judgement.counter_findings = {on_a(code::link_flap)};
    judgement.counter_findings[0].severity = Severity::Warn;
    EXPECT_EQ(table(after(CheckKind::JobEnd)), "");
    judgement.counter_findings[0].severity = Severity::Fault;
    EXPECT_EQ(after(CheckKind::JobEnd).faults.at(0).evidence.job, 7U);
}

TEST_F(Update, NeitherTimeNorARebootNorAnotherPortsBounceClosesAFault) {
    open(code::link_errors);
    open(code::pair_unreachable);
    snapshot.boot_id = "second";
    judgement.fallen = {"b:1"};
    EXPECT_EQ(table(after(CheckKind::Health, true, 1000h)), "link.errors due, pair.unreachable due");
}

TEST_F(Update, AReseatCastsDoubtOnErrorsButNotOnFlaps) {
    open(code::link_errors);
    open(code::link_flap);
    judgement.fallen = {"a:1"};
    state.history.jobs["7"] = 1h;
    EXPECT_EQ(table(after(CheckKind::Health)), "link.errors due, link.flap due") << "it fell during a job";
    state.history.jobs.clear();
    EXPECT_EQ(table(after(CheckKind::Health)), "link.errors doubted, link.flap due");
    EXPECT_EQ(table(after(CheckKind::Health, true, 200h)), "link.flap due");
}

TEST_F(Update, AFaultIsClosedOnlyByACheckThatCouldSeeItAndNotWhileItsDrainStands) {
    open(code::port_down);
    open(code::loopback_failed);
    open(code::port_slow, Stage::Told);
    EXPECT_EQ(table(after(CheckKind::JobEnd, false)), "loopback.failed due, port.slow told");
    EXPECT_EQ(table(after(CheckKind::Health)), "port.slow told");
    judgement.findings = {on_a(code::check_timeout)};
    EXPECT_EQ(after(CheckKind::Health).faults.size(), 3U);
}

TEST_F(Update, OnlyALoopbackThatRanRenewsThePass) {
    state.passed_at = 1h;
    EXPECT_EQ(after(CheckKind::JobStart).passed_at, snapshot.uptime);
    EXPECT_EQ(after(CheckKind::LoneJobStart, false).passed_at, state.passed_at);
    judgement.passed = false;
    EXPECT_FALSE(after(CheckKind::LoneJobStart, false).passed_at);
}

TEST_F(Update, AJobsStartOrSlurmsWordShowsThatAPersonHasLiftedTheDrain) {
    state.out_of_service = true;
    open(code::link_flap, Stage::Told);
    open(code::pair_unreachable, Stage::Told);
    const auto noted = [&](const CheckRequest& request) { return table(with_service_noted(state, request, now)); };
    EXPECT_EQ(noted({.kind = CheckKind::JobEnd}), table(state));
    EXPECT_EQ(noted({.kind = CheckKind::Health, .service = Service{.out = true}}), table(state));
    EXPECT_EQ(noted({.kind = CheckKind::Health, .service = Service()}), "pair.unreachable doubted");
    const State started = with_service_noted(state, {.kind = CheckKind::JobStart}, now);
    EXPECT_TRUE(table(started) == "pair.unreachable doubted" && !started.out_of_service && started.unanswered);
}

}  // namespace
}  // namespace ibcheck::node
