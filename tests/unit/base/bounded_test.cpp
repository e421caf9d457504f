#include "ibcheck/base/bounded.hpp"

#include <gtest/gtest.h>

#include <atomic>
#include <future>

#include "ibcheck/base/text.hpp"
#include "ibcheck/slurm/scheduler.hpp"

namespace ibcheck {
namespace {

using namespace std::chrono_literals;

TEST(Bounded, AResourceThatHangsIsWaitedForOnceAndUsedAgainWhenItAnswers) {
    std::promise<void> release;
    const auto hang = [gate = release.get_future().share()] { gate.wait(); };
    EXPECT_EQ(run_on("disk", Deadline::in(1ms), hang).error().message, "disk: no answer in time");
    const auto started = std::make_shared<std::atomic<int>>(0);
    const auto count = [started] { ++*started; };
    EXPECT_FALSE(run_on("disk", Deadline::in(1h), count));
    EXPECT_EQ(*started, 0);
    EXPECT_TRUE(run_on("another disk", Deadline::in(1h), count));
    release.set_value();
    for (const Deadline limit = Deadline::in(1min); !run_on("disk", limit, count);) ASSERT_FALSE(limit.passed());
}

TEST(SlurmInAChild, AnExitIsAnError) {
    const auto scheduler = slurm::open_scheduler({"/bin/sh", "-c", "read call; exit 1"}, Deadline::in(1min));
    EXPECT_TRUE(contains(scheduler->nodes().error().message, "libslurm gave up"));
    EXPECT_FALSE(scheduler->drain("n1", "x"));
}

TEST(SlurmInAChild, SilenceIsAnError) {
    const auto scheduler = slurm::open_scheduler({"/bin/sleep", "600"}, Deadline::in(20ms));
    EXPECT_EQ(scheduler->job(1).error().message, "slurmctld did not answer in time");
}

}  // namespace
}  // namespace ibcheck
