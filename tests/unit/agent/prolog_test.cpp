// The check before a job, on several agents.
#include <gmock/gmock.h>

#include "fakes/fake_cluster.hpp"
#include "ibcheck/node/check.hpp"

namespace ibcheck::agent {
namespace {

using testing::HasSubstr;
using JobState = slurm::JobStatus::State;

const std::string slow_rate = "100 Gb/sec (4X EDR)";
const slurm::Environment from_srun{{"SPANK_IBCHECK_CLIENT", "srun"}};
const slurm::Environment with_option{{"SPANK__SLURM_SPANK_OPTION_ibcheck_ib_check", "pairs"}};

// n3 finds a fault of its own at once.
void slow_down_n3(FakeCluster& cluster, const std::string& more = "") {
    cluster.configure("Rate=200\n" + more);
    cluster.set_port("n3", "rate", slow_rate);
}

void make_interactive(FakeCluster& cluster) {
    cluster.slurm.the_job.batch = cluster.slurm.the_job.requeueable = false;
}

Action stop_in(const Record& record) {
    return filtered(record.actions, [](const Action& one) { return one.target == "42"; }).at(0);
}

TEST(Prolog, AHealthyJobIsTestedInPairsAndAsksSlurmNothing) {
    FakeCluster cluster(4);
    EXPECT_EQ(cluster.hooks("prolog"), "");
    cluster.hooks("epilog");
    cluster.settle();
    for (const std::string& node : cluster.names) {
        EXPECT_EQ(cluster.codes(node), "");
        EXPECT_GE(cluster.records(node).at(0).exchanges, 2U);
        EXPECT_EQ(cluster.codes(node, Event::AfterJob), "no record");
        EXPECT_EQ(*list_folder(cluster.machine(node).run_folder()),
                  (std::vector<std::string>{"keep", "settings.json"}));
    }
    EXPECT_EQ(cluster.slurm.calls, std::vector<std::string>());
}

TEST(Prolog, KnowsTheRateOfAPortThatVerbsTakesForSlower) {
    FakeCluster cluster(2);
    cluster.set_port("n1", "rate", "400 Gb/sec (4X NDR)");
    cluster.hooks("prolog");
    cluster.set_port("n1", "rate", "800 Gb/sec (4X XDR)");
    const node::CheckContext context(cluster.machine("n1"), node::load_site(cluster.machine("n1"), {}), "n1");
    EXPECT_EQ(node::check_node(context, {}).ports().at(0).rate.value_or(Rate()).text(), "800 Gb/s (4X XDR)");
}

TEST(Prolog, SparesADriverThatCannotConnectAQueuePairToItself) {
    FakeCluster cluster(2);
    cluster.configure("Timeout=30");
    cluster.set_port("n1", "fault", "self");
    EXPECT_EQ(cluster.hooks("prolog"), "");
    EXPECT_EQ(cluster.codes("n1"), "");
    EXPECT_EQ(cluster.records("n1").at(0).exchanges, 1U);
}

TEST(Prolog, StillReadsThePortOfADeviceThatDoesNotOpen) {
    FakeCluster cluster(3);
    slow_down_n3(cluster, "Timeout=6");
    cluster.set_port("n3", "fault", "open");
    cluster.hooks("prolog");
    cluster.set_port("n3", "fault", "");
    EXPECT_THAT(cluster.codes("n3"), HasSubstr("port.slow"));
    // The call that hung goes on now, and needs its node.
    const Deadline limit = Deadline::in(Seconds(30));
    Worker& worker = cluster.machine("n3").worker("mlx5_0");
    while (!worker.start(limit, [] { return true; }).get()) ASSERT_FALSE(limit.passed());
}

TEST(Prolog, AnyOneNodeStartsTheCheckAndLaterOnesGetItsVerdict) {
    for (const char* first : {"n1", "n4"}) {
        FakeCluster cluster(4, "");
        slow_down_n3(cluster);
        EXPECT_EQ(cluster.hooks("prolog", {}, first), first);
        EXPECT_EQ(cluster.drained(), "n3");
        cluster.slurm.calls.clear();
        EXPECT_EQ(cluster.hooks("prolog"), "n[1-4]");
        EXPECT_EQ(cluster.records("n2").size(), 1U);
        EXPECT_EQ(cluster.slurm.calls, std::vector<std::string>());
    }
}

TEST(Prolog, EachAttemptIsCheckedAnewEvenIfAnEpilogWasMissed) {
    FakeCluster cluster(4);
    slow_down_n3(cluster);
    EXPECT_EQ(cluster.hooks("prolog"), "n[1-4]");
    cluster.set_port("n3", "rate", "200 Gb/sec (4X HDR)");
    EXPECT_EQ(cluster.hooks("prolog", {{"SLURM_JOB_RESTART_COUNT", "1"}}), "");
}

TEST(Prolog, ThatListsOnlyItsStepsNodesFetchesTheRest) {
    FakeCluster cluster(3, "");
    cluster.slurm.parts = {{42, "n[1-3]", "lab"}};
    cluster.hooks("prolog", {{"SLURM_JOB_NODELIST", "n2"}, {"SLURM_JOB_NUM_NODES", "3"}}, "n2");
    cluster.settle();
    for (const std::string& node : cluster.names) EXPECT_EQ(cluster.records(node).at(0).exchanges, 2U);
}

TEST(Prolog, ConvictsAPortThatCorruptsData) {
    FakeCluster cluster(4);
    cluster.set_port("n3", "fault", "corrupt");
    EXPECT_EQ(cluster.hooks("prolog"), "n[1-4]");
    EXPECT_EQ(cluster.drained(), "n3");
    EXPECT_THAT(cluster.slurm.all["n3"].reason, HasSubstr("pair.corrupt"));
    EXPECT_EQ(cluster.slurm.the_job.state, JobState::Pending);
}

TEST(Prolog, ActsAsEachModeAllows) {
    for (const auto& [mode, drained, stopped] :
         {std::tuple("observe", "", ""), std::tuple("drain", "n3", ""), std::tuple("enforce", "n3", "n[1-4]")}) {
        FakeCluster cluster(4);
        slow_down_n3(cluster, std::string("Mode=observe\nNodeName=n3 Mode=") + mode);
        EXPECT_EQ(cluster.hooks("prolog"), stopped);
        EXPECT_EQ(cluster.drained(), drained);
        EXPECT_EQ(cluster.run_file("n1", "message").empty(), std::string(mode) != "drain");
    }
}

TEST(Prolog, NodesAtALowerLevelAreNotPairedAndStillHoldTheJob) {
    FakeCluster cluster(5);
    slow_down_n3(cluster, "NodeName=n1 Level=off\nNodeName=n2 Level=local");
    EXPECT_EQ(cluster.hooks("prolog"), "n[1-5]");
    EXPECT_EQ(cluster.codes("n1"), "no record");
    EXPECT_EQ(cluster.records("n2").at(0).exchanges, 0U);
    EXPECT_EQ(cluster.records("n4").at(0).exchanges, 2U);
}

TEST(Prolog, IsSkippedWhereTheLevelIsOffUnlessAUserAsks) {
    FakeCluster cluster(2);
    cluster.configure("PartitionName=lab Level=off");
    cluster.hooks("prolog");
    EXPECT_EQ(cluster.codes("n1"), "no record");
    cluster.hooks("prolog", with_option);
    EXPECT_EQ(cluster.records("n2").at(0).level, Level::Pairs);
    EXPECT_THAT(cluster.run_file("n1", "message"), HasSubstr("ok: 2 nodes, 2 ports, 1 RC exchange passed"));
    EXPECT_EQ(cluster.run_file("n2", "script-message"), cluster.run_file("n1", "message"));
}

TEST(Prolog, TheSecondNodeDrivesForAnAbsentFirst) {
    FakeCluster cluster(4);
    slow_down_n3(cluster, "Timeout=10");
    cluster.slurm.the_job.batch_host = "n4";
    cluster.stop_agent("n1");
    EXPECT_EQ(cluster.hooks("prolog", {}, "n[2-4]"), "n[2-4]");
    EXPECT_THAT(cluster.records("n2").at(0).findings.at(0).observed, HasSubstr("n1 took no part"));
    EXPECT_EQ(cluster.records("n4").at(0).exchanges, 2U);
}

TEST(Prolog, StopsNoJobThatMayHaveBegunAndStillDrains) {
    for (const bool agent_is_dead : {true, false}) {
        FakeCluster cluster(4);
        slow_down_n3(cluster, "Timeout=10");
        cluster.slurm.the_job.batch_host = "n4";
        agent_is_dead ? cluster.stop_agent("n4") : cluster.machine("n4").run_dir(42).mark_begun();
        EXPECT_EQ(cluster.hooks("prolog", {}, "n[1-3]"), "");
        EXPECT_EQ(cluster.drained(), "n3");
        EXPECT_EQ(stop_in(cluster.records("n3").at(0)).detail, "it may have begun on n4");
    }
}

TEST(Prolog, BehindAFirewallWaitsOnceInTenMinutes) {
    FakeCluster cluster(3);
    cluster.configure("Timeout=10");
    for (const std::string& node : cluster.names) cluster.network(node).blocked = true;
    // A refused call is tried again and again for as long as it is waited for.
    const auto dials_for = [&](const char* job) {
        cluster.network("n1").dials = 0;
        EXPECT_EQ(cluster.hooks("prolog", {{"SLURM_JOB_ID", job}}), "");
        for (const std::string& node : cluster.names) EXPECT_EQ(cluster.records(node).back().verdict, Verdict::Unknown);
        return cluster.network("n1").dials.load();
    };
    const unsigned first = dials_for("1");
    const unsigned second = dials_for("2");
    cluster.pass_time(Seconds(601));
    EXPECT_LT(2 * second, std::min(first, dials_for("3")));
}

TEST(Prolog, UnderAMistakeInTheSettingsIsUnknownAndSaysWhy) {
    FakeCluster cluster(2);
    cluster.configure("Mdoe=observe");
    const HookAnswer answer = cluster.hook("n1", "prolog", with_option).get();
    ASSERT_TRUE(answer.done && answer.record && !answer.stopped);
    EXPECT_EQ(answer.record->verdict, Verdict::Unknown);
    EXPECT_EQ(answer.record->exchanges, 1U);
    EXPECT_THAT(cluster.run_file("n1", "message"), HasSubstr("did you mean Mode?"));
}

TEST(Prolog, UnderAMistakeActsByTheLastGoodSettingsEvenAfterARebootAndOtherwiseObserves) {
    for (const bool diskless : {false, true}) {
        FakeCluster cluster(4);
        cluster.configure("Rate=200");
        cluster.hooks("prolog", {{"SLURM_JOB_ID", "41"}});
        cluster.settle();
        cluster.agent("n3").refresh();
        slow_down_n3(cluster, "MaxRequeus=3");
        cluster.reboot("n3", diskless);
        EXPECT_EQ(cluster.hooks("prolog"), diskless ? "" : "n[1-4]");
        EXPECT_EQ(cluster.drained(), diskless ? "" : "n3");
        EXPECT_EQ(cluster.codes("n3"), "check.error port.slow");
    }
}

TEST(Prolog, OfSeveralGroupsStopsEveryNodeForAFaultInAnother) {
    FakeCluster cluster(130);
    cluster.configure("Rate=200 Timeout=120");
    cluster.set_port("n12", "rate", slow_rate);
    EXPECT_EQ(cluster.hooks("prolog", {}, "n130"), "n130");
    EXPECT_EQ(cluster.drained(), "n12");
    EXPECT_EQ(cluster.hooks("prolog"), "n[1-130]");
    for (const std::string& node : cluster.names) EXPECT_GE(cluster.records(node).at(0).exchanges, 2U) << node;
}

TEST(Gate, HoldsTheTasksOfSrunAndNotItsPrologs) {
    FakeCluster cluster(4);
    make_interactive(cluster);
    slow_down_n3(cluster);
    EXPECT_EQ(cluster.hooks("prolog", from_srun, "", true), "");
    for (const std::string& node : cluster.names) EXPECT_TRUE(cluster.pass_gate(node).stopped) << node;
    EXPECT_EQ(cluster.slurm.the_job.state, JobState::Over);
    EXPECT_THAT(cluster.slurm.told, HasSubstr("n3 is drained"));
}

TEST(Gate, BeginsTheCheckOnlyAfterTheSitesOwnProlog) {
    FakeCluster cluster(2, "PrologFlags=Contain\nProlog=/bin/true");
    cluster.hooks("prolog", from_srun, "", true);
    cluster.settle();
    EXPECT_EQ(cluster.codes("n1"), "no record");
    EXPECT_FALSE(cluster.pass_gate("n2").stopped);
    cluster.settle();
    EXPECT_EQ(cluster.records("n1").at(0).exchanges, 1U);
    EXPECT_EQ(cluster.run_file("n1", "gate"), "");
}

TEST(Gate, IsNotUsedWhereSrunDoesNotPoll) {
    FakeCluster cluster(4, "PrologFlags=NoHold");
    make_interactive(cluster);
    slow_down_n3(cluster);
    EXPECT_EQ(cluster.hooks("prolog", from_srun, "", true), "n[1-4]");
    EXPECT_TRUE(cluster.pass_gate("n1").stopped) << "a task that slurmd launches all the same";
}

TEST(Gate, LetsNoTaskOfACancelledJobBeginAfterALongHold) {
    FakeCluster cluster(2);
    cluster.configure("Mode=observe Timeout=6");
    cluster.set_port("n2", "state", "1: DOWN");
    cluster.slurm.the_job.state = JobState::Over;
    cluster.hooks("prolog", from_srun, "", true);
    EXPECT_TRUE(cluster.pass_gate("n1").stopped);
}

TEST(Successor, KnowsWhichJobsHaveHadTheirVerdict) {
    FakeCluster cluster(4);
    slow_down_n3(cluster);
    cluster.hooks("prolog");
    cluster.stop_agent("n2");
    cluster.start_agent("n2");
    EXPECT_EQ(cluster.hooks("prolog", {}, "n2"), "n2");
    EXPECT_EQ(cluster.records("n2").size(), 1U);
}

TEST(Successor, StoresUnknownForAJobWhoseTasksBeganWithNoAgent) {
    FakeCluster cluster(2, "PrologFlags=Alloc\nProlog=/bin/true");
    cluster.hooks("prolog", from_srun, "", true);
    cluster.stop_agent("n2");
    cluster.machine("n2").run_dir(42).open_gate();
    cluster.start_agent("n2");
    EXPECT_EQ(cluster.codes("n2"), "check.error");
}

}  // namespace
}  // namespace ibcheck::agent
