#include "ibcheck/base/worker.hpp"

#include <gtest/gtest.h>

#include <atomic>
#include <future>
#include <set>
#include <thread>

#include "ibcheck/base/text.hpp"
#include "ibcheck/slurm/scheduler.hpp"

namespace ibcheck {
namespace {

using namespace std::chrono_literals;

TEST(Worker, ThatHangsIsWaitedForOnceAndUsedAgainWhenItAnswers) {
    Worker worker("disk");
    std::promise<void> release;
    const auto hang = [gate = release.get_future().share()] {
        gate.wait();
        return Status{};
    };
    EXPECT_EQ(worker.call(Deadline::in(200ms), hang).error().message, "disk: no answer in time");
    const Deadline limit = Deadline::in(1min);
    while (!worker.stuck() && !limit.passed()) sleep_until(Deadline::in(10ms));
    Pending<int> refused = worker.start(Deadline::in(1h), [] { return 1; });
    EXPECT_FALSE(refused.get() || refused.began());
    release.set_value();
    while (!worker.call(limit, [] { return Status{}; })) ASSERT_FALSE(limit.passed());
}

TEST(Worker, ServesOthersWhileATaskIsPolled) {
    Worker worker;
    const auto flag = std::make_shared<bool>(false);
    Pending<int> polled = worker.poll(Deadline::in(1min), [flag] { return *flag ? std::optional(7) : std::nullopt; });
    worker.start(Deadline::in(1min), [flag] { return *flag = true; });
    EXPECT_EQ(polled.get(), 7);
}

TEST(Worker, DestroysWhatItOwnsInItsTurn) {
    Worker worker;
    std::promise<void> release;
    worker.start(Deadline::in(1min), [gate = release.get_future().share()] { return gate.wait_for(1min); });
    std::atomic<bool> destroyed = false;
    worker.own(std::shared_ptr<void>(&destroyed, [&](void*) { destroyed = true; }));
    EXPECT_FALSE(destroyed);
    release.set_value();
    EXPECT_EQ(worker.start(Deadline::in(1min), [&] { return destroyed.load(); }).get(), true);
}

TEST(Worker, ThoseThatTakeTurnsShareTheirThreads) {
    std::array<Worker, 200> workers;
    std::set<std::optional<std::thread::id>> threads;
    for (Worker& worker : workers)
        threads.insert(worker.start(Deadline::in(1min), [] { return std::this_thread::get_id(); }).get());
    EXPECT_EQ(threads.count(std::nullopt), 0U);
    EXPECT_LT(threads.size(), workers.size() / 2);
}

TEST(Worker, ThoseThatHangHoldUpNoOther) {
    std::promise<void> release;
    const std::shared_future<void> gate = release.get_future().share();
    std::array<Worker, 40> hung;
    for (Worker& worker : hung) worker.start(Deadline::in(1min), [gate] { return gate.wait_for(2min); });
    EXPECT_EQ(Worker().start(Deadline::in(1min), [] { return 7; }).get(), 7);
    release.set_value();
}

TEST(SlurmInAChild, AnExitIsAnError) {
    const auto scheduler = slurm::open_scheduler({"/bin/sh", "-c", "read call; exit 1"}, Deadline::in(1min));
    EXPECT_TRUE(contains(scheduler->nodes().error().message, "libslurm gave up"));
    EXPECT_FALSE(scheduler->drain("n1", "x"));
}

TEST(SlurmInAChild, SilenceIsAnError) {
    const auto scheduler = slurm::open_scheduler({"/bin/sleep", "600"}, Deadline::in(20ms));
    EXPECT_EQ(scheduler->job(1).error().message, "slurmctld did not answer in time");
    EXPECT_LE(scheduler->time_left(), 20ms);
}

TEST(SlurmInAChild, AMissingHelperIsAnError) {
    const auto scheduler = slurm::open_scheduler({"/dev/null/helper"}, Deadline::in(1min));
    EXPECT_TRUE(contains(scheduler->nodes().error().message, "cannot run /dev/null/helper"));
}

TEST(SlurmInAChild, AnAnswerMayBeLongerThanALineBetweenNodes) {
    const std::string script = R"(read call; printf '{"value":"%5000000s"}\n' x >&0)";
    const auto scheduler = slurm::open_scheduler({"/bin/sh", "-c", script}, Deadline::in(1min));
    EXPECT_EQ(scheduler->running_conf().value_or("").size(), 5'000'000U);
}

TEST(SlurmInAChild, ACallOfAnotherReleaseOrShapeIsNotCarriedOut) {
    slurm::LocalScheduler helper;
    std::vector<std::string> resumed;
    helper.on(helper.resume, [&](const std::string& node) {
        resumed.push_back(node);
        return Status{};
    });
    const auto ask = [&](int version, const char* call, const auto& argument) {
        return helper.ask({.version = version, .call = call, .arguments = to_json(std::vector{argument})});
    };
    EXPECT_FALSE(ask(slurm::calls_version + 1, "resume", std::string("n1")));
    EXPECT_FALSE(ask(slurm::calls_version, "reboot", std::string("n2")));
    EXPECT_FALSE(ask(slurm::calls_version, "resume", 3));
    EXPECT_TRUE(ask(slurm::calls_version, "resume", std::string("n4")));
    EXPECT_EQ(resumed, std::vector<std::string>{"n4"});
}

}  // namespace
}  // namespace ibcheck
