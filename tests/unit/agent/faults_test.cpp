// Whose a fault is, and how long it keeps a node out, on several agents with nothing declared.
#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/stat.h>
#include <unistd.h>

#include "fakes/fake_cluster.hpp"
#include "ibcheck/repair/health.hpp"
#include "ibcheck/repair/resume.hpp"

namespace ibcheck::agent {
namespace {

using testing::HasSubstr;

class FaultLife : public testing::Test {
  protected:
    FaultLife() { configure(""); }

    // A port that is not up is given 2 s, and a load lasts as long.
    void configure(const std::string& lines) { cluster.configure("Timeout=6\n" + lines); }
    void set(const std::string& nodes, const std::string& file, const std::string& text, size_t rail = 0) {
        for (const std::string& node : HostList::parse(nodes)->expand()) cluster.set_port(node, file, text, rail);
    }
    void set_slow(const std::string& nodes, bool slow = true, size_t rail = 0) {
        set(nodes, "rate", slow ? "100 Gb/sec (4X EDR)" : "200 Gb/sec (4X HDR)", rail);
    }
    slurm::Environment job_on(const std::string& nodes) {
        return {{"SLURM_JOB_ID", std::to_string(++last_job)}, {"SLURM_JOB_NODELIST", nodes}};
    }
    void job(
        const std::string& nodes, const std::function<void()>& meanwhile = [] {}) {
        const slurm::Environment variables = job_on(nodes);
        cluster.hooks("prolog", variables, nodes);
        cluster.pass_time(Seconds(10));
        meanwhile();
        cluster.hooks("epilog", variables, nodes);
        cluster.settle();
    }
    Record health(const std::string& node = "n2") {
        return *cluster.ask(node, rpc::Request::of(repair::HealthRequest()));
    }
    Action resume() { return cluster.ask("n2", rpc::Request::of(repair::ResumeRequest()))->actions.at(0); }
    std::string drained_after_quiet_time() {
        for (int i = 0; i < 2; ++i) {
            cluster.pass_time(Seconds(660));
            health();
        }
        return cluster.drained();
    }
    std::string table() {
        std::vector<std::string> keys;
        for (const OpenFault& fault : cluster.state("n2").faults) keys.push_back(fault.finding().key());
        return join(keys, ", ");
    }

    Scratch scratch;
    FakeCluster cluster{8, "PrologFlags=Alloc\nSlurmdLogFile=" + scratch.put("slurmd.log", ""), 2};
    int last_job = 100;
};

TEST_F(FaultLife, ALeafThatRebootsDrainsNobodyUntilQuietTimeHasPassed) {
    job("n[1-2]", [&] { set("n[1-4]", "state", "1: DOWN"); });
    EXPECT_EQ(cluster.drained(), "");
    EXPECT_THAT(cluster.slurm.calls, testing::Each("accounted_runs")) << "nothing is asked of slurmctld";
    cluster.pass_time(Seconds(660));
    health();
    EXPECT_EQ(cluster.drained(), "n2");
}

TEST_F(FaultLife, WhatMostOfTheClusterHasDrainsNobodyAndInTheEndStopsNoJob) {
    set("n[1-7]", "state", "1: DOWN");
    health();
    cluster.pass_time(Seconds(660));
    EXPECT_EQ(cluster.hooks("prolog", job_on("n[2,8]"), "n[2,8]"), "");
    EXPECT_EQ(cluster.drained(), "");
}

TEST_F(FaultLife, ALeafThatFellTwiceIsNoFlappingCableButOneThatFellMoreIs) {
    for (const std::string& node : cluster.names) health(node);
    job("n[1-4]", [&] {
        set("n[1-4]", "counters/link_downed", "2");
        set("n3", "counters/link_downed", "4");
    });
    EXPECT_EQ(cluster.drained(), "n3");
    EXPECT_EQ(table(), "");
}

TEST_F(FaultLife, ARateThatNoNodeHasStopsNoJobAndIsToldOnce) {
    const std::string program = scratch.put("notify", "#!/bin/sh\ncat >>" + scratch / "notices\n");
    chmod(program.c_str(), 0755);
    configure("Rate=2000 NotifyProgram=" + program);
    EXPECT_EQ(cluster.hooks("prolog", job_on("n[5-8]"), "n[5-8]"), "");
    EXPECT_EQ(cluster.drained(), "");
    EXPECT_EQ(cluster.slurm.calls, std::vector<std::string>());
    const auto notices = [&] { return split(read_file(scratch / "notices", 1U << 20U).value_or(""), "\n"); };
    for (const Deadline last = Deadline::in(Seconds(60)); notices().empty() && !last.passed();)
        sleep_until(Deadline::in(Seconds(0.01)));
    EXPECT_THAT(notices(),
                testing::ElementsAre(testing::AllOf(HasSubstr(R"("kind":"shared")"), HasSubstr(R"("node":"n1","s)"))));
}

TEST_F(FaultLife, ANodeWhoseNeighboursAreSilentWaitsQuietTime) {
    configure("Rate=200");
    cluster.network("n2").blocked = true;
    set_slow("n2");
    EXPECT_EQ(health().actions.at(0).outcome, Outcome::Waived);
    cluster.pass_time(Seconds(660));
    EXPECT_EQ(health().actions.at(0).outcome, Outcome::Done);
}

TEST_F(FaultLife, ALeafWhoseOtherNodesAreSlowToReadTheirPortsDrainsNobody) {
    set("n2", "state", "1: DOWN");
    std::vector<Descriptor> stalls;
    for (const char* node : {"n1", "n3", "n4"}) {
        const std::string state =
            cluster.machine(node).run_folder() + "/../../sys/class/infiniband/mlx5_0/ports/1/state";
        ASSERT_TRUE(unlink(state.c_str()) == 0 && mkfifo(state.c_str(), 0600) == 0);
        stalls.emplace_back(open(state.c_str(), O_RDWR | O_CLOEXEC));
    }
    configure("Ports=mlx5_[0-1]");
    EXPECT_EQ(health().actions.at(0).outcome, Outcome::Waived);
    EXPECT_EQ(cluster.drained(), "");
    set("n[1,3-4]", "state", "1: DOWN");
}

TEST_F(FaultLife, NeighboursWhoseAgentsAreFrozenAreNotTakenToBeOff) {
    configure("Rate=200");
    std::vector<Descriptor> sockets;
    for (const char* node : {"n1", "n3", "n4"}) {
        cluster.stop_agent(node);
        sockets.push_back(std::move(*rpc::listen_locally(cluster.network("n2").path_of(node, 960))));
    }
    set_slow("n2");
    EXPECT_EQ(health().actions.at(0).outcome, Outcome::Waived);
    sockets.clear();
    EXPECT_EQ(health().actions.at(0).outcome, Outcome::Done);
}

TEST_F(FaultLife, AKernelThatGivesVerbsAnotherRateThanSysfsDrainsNobody) {
    // The stand-in takes the last speed in the file.
    for (const size_t rail : {0U, 1U}) set("n2", "rate", "5 Gb/sec (2X SDR) NDR)", rail);
    job("n2");
    job("n2");
    EXPECT_EQ(cluster.codes("n2", Event::Epilog), "");
}

TEST_F(FaultLife, ASecondFaultKeepsTheNodeOutEvenIfItLosesItsState) {
    for (const bool diskless : {false, true}) {
        configure("Rate=200");
        job("n2", [&] {
            set_slow("n2");
            health();
            set_slow("n2", false);
            set("n2", "counters/link_downed", "5", 1);
        });
        EXPECT_THAT(cluster.slurm.all["n2"].reason, HasSubstr("link.flap mlx5_1:1"));
        cluster.reboot("n2", diskless);
        EXPECT_EQ(drained_after_quiet_time(), "n2");
        EXPECT_THAT(table(), testing::AllOf(HasSubstr("port.slow mlx5_0:1"), HasSubstr("link.flap mlx5_1:1")));
        EXPECT_EQ(resume().outcome, Outcome::Done);
        EXPECT_EQ(table(), "");
    }
}

TEST_F(FaultLife, ThatMetTheCapOutlastABounceOfAnotherRailAndAReboot) {
    configure("MaxDrained=0");
    job("n2", [&] { set("n2", "counters/symbol_error", "5000", 1); });
    set("n2", "counters/link_downed", "1");
    health();
    cluster.reboot("n2", false);
    cluster.pass_time(Seconds(3 * 86400));
    configure("");
    health();
    EXPECT_THAT(cluster.slurm.all["n2"].reason, HasSubstr("link.errors mlx5_1:1"));
}

TEST_F(FaultLife, ThatMetTheCapAreClosedByResumeWithTheSameProof) {
    configure("MaxDrained=0");
    job("n2", [&] { set("n2", "counters/link_downed", "2"); });
    cluster.network("n2").blocked = true;
    EXPECT_THAT(resume().detail, HasSubstr("its faults stay open"));
    cluster.network("n2").blocked = false;
    EXPECT_THAT(resume().detail, HasSubstr("of load"));
    EXPECT_EQ(table(), "");
}

TEST_F(FaultLife, ASharedOneDoesNotKeepAMendedNodeOut) {
    health();
    set_slow("n2");
    health();
    set_slow("n2", false);
    configure("MinPorts=3");
    EXPECT_EQ(drained_after_quiet_time(), "");
}

TEST_F(FaultLife, ANodeWhoseEpilogFailedMeanwhileGetsSlurmsReasonAndStaysOut) {
    const std::string failure = "[2026-01-01T10:00:00.000] error: [job 7] epilog failed status=1:0\n";
    const std::string of_a_task = "[2026-01-01T10:00:00.000] [7.0] error: execve(): x epilog failed status=1\n";
    for (const std::string& line : {of_a_task, failure}) {
        scratch.put("slurmd.log", failure);
        health();
        set_slow("n2");
        health();
        set_slow("n2", false);
        scratch.put("slurmd.log", failure + line);
        EXPECT_EQ(drained_after_quiet_time(), line == failure ? "n2" : "");
    }
    EXPECT_THAT(cluster.slurm.all["n2"].reason, testing::StartsWith("Epilog error; ibcheck: port.slow"));
}

TEST_F(FaultLife, HealthDoesNotSwallowAFirmwareFailureUnderAJob) {
    const auto log = [&](const std::string& text) {
        const std::string folder = cluster.machine("n2").tree().full("dev");
        ASSERT_TRUE(make_folders(folder) && replace_file(folder + "/kmsg", "6,1,1,-;boot\n" + text));
    };
    log("");
    cluster.slurm.all["n2"].busy = true;
    cluster.slurm.refused.insert("job");
    job("n2", [&] {
        const std::string head = ",5005000000,-;mlx5_core 0000:01:00.0: ";
        log("3,2" + head + "device's health compromised\n3,3" + head + "health recovery succeeded\n");
        cluster.slurm.current = {{.id = 101}};
        health();
    });
    EXPECT_THAT(cluster.slurm.all["n2"].reason, HasSubstr("adapter.failed"));
}

TEST_F(FaultLife, AJobWhoseEpilogNeverCameIsForgotten) {
    cluster.hooks("prolog", job_on("n2"), "n2");
    set("n2", "counters/link_downed", "1");
    health();
    EXPECT_TRUE(cluster.state("n2").history.jobs.empty());
}

TEST_F(FaultLife, NeighboursAnswerUnderTheSettingsOfTheJobsPartition) {
    configure("Level=off\nPartitionName=lab Level=pairs Rate=2000");
    job("n[1-2]");
    EXPECT_EQ(cluster.drained(), "");
    EXPECT_TRUE(cluster.state("n2").faults.at(0).is_shared());
}

TEST_F(FaultLife, ThatOnlyAPartitionsSettingsShowKeepsTheNodeOut) {
    configure("NodeName=n2 PartitionName=lab MinPorts=3");
    job("n[1-2]");
    EXPECT_EQ(drained_after_quiet_time(), "n2");
    configure("");
    EXPECT_EQ(drained_after_quiet_time(), "");
}

TEST_F(FaultLife, ThatTheSiteSharesStaysSharedWhenTheNeighboursFallSilent) {
    configure("Rate=2000");
    EXPECT_EQ(drained_after_quiet_time(), "");
    cluster.network("n2").blocked = true;
    EXPECT_EQ(drained_after_quiet_time(), "");
}

TEST_F(FaultLife, AFlapThatMetTheCapIsNotExcusedByALaterFallOfTheLeaf) {
    configure("MaxDrained=0");
    job("n[1-2]", [&] { set("n2", "counters/link_downed", "2"); });
    cluster.reboot("n2", false);
    for (const std::string& node : cluster.names) health(node);
    set("n[1-8]", "counters/link_downed", "1");
    configure("");
    health();
    EXPECT_EQ(cluster.drained(), "n2");
}

TEST_F(FaultLife, ALongHealthIntervalStillSeesAFaultTwice) {
    configure("HealthInterval=3600");
    cluster.agent("n2").refresh();
    health();
    // The answer comes before that check has given up its turn, and the timer skips a run while another has it.
    cluster.settle();
    set_slow("n2");
    for (int run = 0; run < 2; ++run) {
        cluster.pass_time(Seconds(5400));
        cluster.agent("n2").run_timer();
        cluster.settle();
    }
    EXPECT_EQ(cluster.drained(), "n2");
}

TEST_F(FaultLife, ADeadPortIsConvictedByTheFabricThatItOncePassedWith) {
    configure("Timeout=15");
    job("n[1-2]");
    set("n2", "fault", "dead", 1);
    EXPECT_EQ(cluster.hooks("prolog", job_on("n[1-2]"), "n[1-2]"), "n[1-2]");
    EXPECT_EQ(cluster.drained(), "n2");
    EXPECT_EQ(cluster.codes("n1"), "");
    EXPECT_EQ(cluster.codes("n5"), "no record");
}

TEST_F(FaultLife, ANodeWhoseRailsAreInAnotherOrderIsNotConvicted) {
    configure("Timeout=15");
    set("n[1,3-8]", "island", "storage", 1);
    set("n2", "island", "storage", 0);
    cluster.hooks("prolog", job_on("n[1-5]"), "n[1-5]");
    EXPECT_EQ(cluster.drained(), "");
    EXPECT_THAT(cluster.codes("n2"), HasSubstr("path.broken"));
}

TEST_F(FaultLife, ADeadUplinkConvictsNobodyWhateverIsDeclared) {
    configure("Timeout=15\nPorts=mlx5_[0-1] Fabric=lab Switch=leaf1");
    set("n[1,8]", "island", "a");
    EXPECT_EQ(cluster.hooks("prolog", job_on("n[1-4]"), "n[1-4]"), "n[1-4]");
    EXPECT_EQ(cluster.drained(), "");
}

TEST(LargeFabric, HasItsDeadPortConvictedByTheFollowUp) {
    for (const bool has_leaf_mate : {false, true}) {
        FakeCluster cluster(140);
        cluster.configure("Timeout=30");
        cluster.set_port("n2", "island", "a");
        if (has_leaf_mate) cluster.set_port("n140", "island", "a");
        EXPECT_EQ(cluster.hooks("prolog", {{"SLURM_JOB_NODELIST", "n[1-2,4-5]"}}, "n1"), "n1");
        EXPECT_EQ(cluster.drained(), has_leaf_mate ? "" : "n2");
        EXPECT_EQ(cluster.codes("n2"), "path.broken");
    }
}

}  // namespace
}  // namespace ibcheck::agent
