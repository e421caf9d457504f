// The watch over uplinks, and the return of a node with crossed cables, on several agents.
#include <gmock/gmock.h>
#include <sys/stat.h>

#include "fakes/fake_cluster.hpp"
#include "ibcheck/repair/health.hpp"
#include "ibcheck/repair/resume.hpp"
#include "ibcheck/report/history/builder.hpp"
#include "ibcheck/report/job/job_report.hpp"

namespace ibcheck::agent {
namespace {

using testing::HasSubstr;
using testing::Not;

// Four nodes with two rails. Leaves 100 and 101 have a rail each, and their ports 9 and 10 go to spines 201 and 202.
class Uplinks : public testing::Test {
  protected:
    explicit Uplinks(const std::string& slurm_lines = "") : cluster(4, "PrologFlags=Alloc\n" + slurm_lines, 2) {
        for (unsigned rail = 0; rail < 2; ++rail) {
            fabric.add_switch(100 + rail, "leaf" + std::to_string(rail), 10);
            fabric.add_switch(201 + rail, "spine" + std::to_string(rail), 10);
        }
        for (unsigned rail = 0; rail < 2; ++rail) {
            for (unsigned node = 1; node <= 4; ++node) fabric.join({100 + rail, node}, {node + 1000 * rail, 1});
            for (unsigned spine = 0; spine < 2; ++spine) fabric.join({100 + rail, 9 + spine}, {201 + spine, 1 + rail});
        }
        const std::string program = files.put("notify", "#!/bin/sh\ncat >>" + files / "notices\n");
        chmod(program.c_str(), 0755);
        settings = "ManagementPackets=yes NotifyProgram=" + program;
        for (const std::string& node : cluster.names) settings += "\nNodeName=" + node + " MetricsFile=" + files / node;
        cluster.configure(settings);
    }

    Record health(const std::string& node) {
        return *cluster.ask(node, rpc::Request::of(repair::HealthRequest{.periodic = true}));
    }
    // Each node that is up has a health check in each five minutes.
    void pass_minutes(int minutes) {
        for (; minutes > 0; minutes -= 5) {
            cluster.pass_time(Seconds(300));
            for (const std::string& node : up) health(node);
        }
    }
    void stop(const std::string& node) {
        cluster.settle();
        cluster.stop_agent(node);
        erase_where(up, [&](const std::string& one) { return one == node; });
    }
    // The nodes that have named something, once for each finding.
    std::string namers() const {
        std::vector<std::string> nodes;
        for (const std::string& node : cluster.names) {
            for (const Record& record : cluster.records(node, Event::Uplinks))
                nodes.insert(nodes.end(), record.findings.size(), node);
        }
        return join(nodes, " ");
    }
    std::string text_of(const std::string& file) const { return read_file(files / file, 1U << 20U).value_or(""); }
    size_t notices(size_t awaited) const {
        for (const Deadline limit = Deadline::in(Seconds(60)); !limit.passed();
             sleep_until(Deadline::in(Seconds(0.01)))) {
            if (split(text_of("notices"), "\n").size() >= awaited) break;
        }
        return split(text_of("notices"), "\n").size();
    }
    std::vector<std::string> slowness_of_job() const {
        report::JobRecords records(42);
        for (const std::string& node : cluster.names) {
            for (const Event event : {Event::Prolog, Event::Uplinks, Event::Epilog}) {
                for (const Record& record : cluster.records(node, event)) records.add(record);
            }
        }
        return report::JobReport::of(records, {}, {}).attempts.at(0).slowness;
    }
    void cut(bool down = true) { fabric.ports.at({100, 9}).down = down; }

    void drain_n4() {
        cluster.configure("ManagementPackets=yes QuietTime=1");
        pass_minutes(5);
        cluster.set_port("n4", "rate", "100 Gb/sec (4X EDR)");
        ASSERT_TRUE(cluster.ask("n4", rpc::Request::of(repair::HealthRequest())));
        ASSERT_EQ(cluster.drained(), "n4");
        cluster.set_port("n4", "rate", "200 Gb/sec (4X HDR)");
    }
    void cable(unsigned node, unsigned first_leaf, unsigned second_leaf) {
        fabric.join({first_leaf, node}, {node, 1});
        fabric.join({second_leaf, node + (first_leaf == second_leaf ? 4 : 0)}, {node + 1000, 1});
    }
    // The nodes that are drained after n4's next health check.
    std::string after_next_check() {
        cluster.pass_time(Seconds(300));
        health("n4");
        return cluster.drained();
    }
    Action resume(repair::ResumeRequest how = {}) { return cluster.ask("n4", rpc::Request::of(how))->actions.at(0); }

    Scratch files;
    FakeCluster cluster;
    FakeFabric& fabric = cluster.fabric;
    std::vector<std::string> up = cluster.names;
    std::string settings;
};

TEST_F(Uplinks, OneNodeNamesADeadUplinkInTheReportTheMetricsAndANotice) {
    pass_minutes(15);
    cluster.slurm.calls.clear();
    cut();
    pass_minutes(45);
    EXPECT_EQ(namers(), "n1");
    EXPECT_EQ(notices(1), 1U);
    EXPECT_THAT(text_of("notices"),
                testing::ContainsRegex("fabric.uplinks the cable from leaf0 .*:9 to spine0 .*:1 is down"));
    EXPECT_THAT(text_of("n1"), testing::ContainsRegex("\nibcheck_uplink_bad.switch=.leaf0.*spine0.*down.. 1\n"));
    EXPECT_THAT(text_of("n2"), Not(HasSubstr("ibcheck_uplink_bad{")));
    EXPECT_THAT(cluster.slurm.calls, testing::IsEmpty());

    report::HistoryBuilder builder{report::Period()};
    builder.add(cluster.records("n1", Event::Uplinks).at(0));
    const report::History history = std::move(builder).finish({});
    EXPECT_THAT(history.cables.at(0).cause(), HasSubstr("is down"));
    EXPECT_TRUE(history.switches.empty());

    cut(false);
    pass_minutes(15);
    EXPECT_THAT(text_of("n1"), HasSubstr("ibcheck_leaf_bad_uplinks{switch_guid=\"0x0000000000000064\"} 0\n"));
    EXPECT_EQ(cluster.drained(), "");
}

TEST_F(Uplinks, AnotherNodeTakesOverInTimeAndNobodyNamesTheCableAgain) {
    cluster.configure(settings + "\nTimeout=6");
    pass_minutes(5);
    stop("n1");
    cut();
    pass_minutes(45);
    EXPECT_EQ(namers(), "n2");
    cluster.start_agent("n1");
    up.emplace_back("n1");
    pass_minutes(5);
    EXPECT_THAT(text_of("n1"), Not(HasSubstr("ibcheck_leaf_bad_uplinks{")));
    stop("n2");
    cluster.reboot("n1", true);
    pass_minutes(45);
    EXPECT_EQ(namers(), "n2");
    EXPECT_THAT(text_of("n1") + text_of("n3"), HasSubstr("ibcheck_uplink_bad{"));
}

TEST_F(Uplinks, ASpineThatStaysDownGivesOneNoticeThoughEachLeafHasItsOwnWatcher) {
    fabric.add_switch(102, "leaf2", 10);
    for (unsigned spine = 0; spine < 2; ++spine) fabric.join({102, 9 + spine}, {201 + spine, 3});
    fabric.ports.erase({100, 4});
    fabric.join({102, 4}, {4, 1});
    pass_minutes(5);
    fabric.devices[201].off = true;
    pass_minutes(30);
    EXPECT_EQ(namers(), "n1 n1 n4");
    EXPECT_EQ(notices(1), 1U);
    EXPECT_EQ(cluster.state("n1").told.size(), 1U);
}

TEST_F(Uplinks, NodesThatCannotCallEachOtherStillHaveOneWatcher) {
    cluster.configure(settings + "\nTimeout=3");
    for (const std::string& node : cluster.names) cluster.network(node).blocked = true;
    up = {"n2", "n1"};
    pass_minutes(5);
    EXPECT_EQ(cluster.state("n1").leaves.begin()->second.read.watcher, "n1");
    EXPECT_EQ(cluster.state("n2").leaves.begin()->second.read.watcher, "");
}

TEST_F(Uplinks, ALeafWithAKeyIsSentNothingMoreAndNobodyIsCalled) {
    fabric.devices[100].locked = fabric.devices[101].locked = true;
    up = {"n1"};
    pass_minutes(60);
    EXPECT_LE(fabric.sent, 2U * 4);
    EXPECT_EQ(cluster.network("n1").dials, 0U);
    EXPECT_EQ(cluster.codes("n1", Event::Health), "no record");
}

TEST_F(Uplinks, AJobIsToldOfItsLeafThoughTheWatcherWasNotInIt) {
    const slurm::Environment job{{"SLURM_JOB_NODELIST", "n[3-4]"}};
    pass_minutes(5);
    EXPECT_EQ(cluster.hooks("prolog", job, "n[3-4]"), "");
    cluster.settle();
    EXPECT_THAT(slowness_of_job(), testing::IsEmpty());
    cut();
    pass_minutes(30);
    cut(false);
    pass_minutes(15);
    cluster.hooks("epilog", job, "n[3-4]");
    cluster.settle();
    EXPECT_THAT(slowness_of_job(), testing::ElementsAre(testing::MatchesRegex(
                                       "leaf0 .*, a leaf of n.3-4., was short of uplinks from .*: of its 2, 1 down.")));
}

TEST_F(Uplinks, AJobThatStartsOnAShortLeafRunsAndIsToldSo) {
    pass_minutes(5);
    cut();
    pass_minutes(30);
    EXPECT_EQ(cluster.hooks("prolog", {{"SLURM_JOB_NODELIST", "n[3-4]"}}, "n[3-4]"), "");
    cluster.settle();
    EXPECT_EQ(cluster.codes("n3"), "");
    EXPECT_THAT(slowness_of_job(), testing::ElementsAre(HasSubstr("short of uplinks")));
}

TEST_F(Uplinks, ARepairedNodeWithCrossedCablesStaysOutUntilTheyAreSwapped) {
    drain_n4();
    cable(4, 101, 100);
    pass_minutes(10);
    EXPECT_EQ(cluster.drained(), "n4");
    EXPECT_EQ(cluster.codes("n4", Event::Health), "fabric.rail");
    EXPECT_EQ(cluster.records("n4", Event::Health).size(), 2U) << "one of the drain, and one of the cables";
    EXPECT_THAT(
        resume().detail,
        testing::EndsWith("n[1-3] have for mlx5_1:1; swap the cables of mlx5_0:1 and mlx5_1:1; --force overrides"));
    cable(4, 100, 101);
    pass_minutes(10);
    EXPECT_EQ(cluster.drained(), "");
}

TEST_F(Uplinks, ForceReturnsANodeWithCrossedCables) {
    drain_n4();
    cable(4, 101, 100);
    EXPECT_EQ(resume().outcome, Outcome::Waived);
    EXPECT_EQ(resume({.force = true}).outcome, Outcome::Done);
    drain_n4();
    EXPECT_EQ(after_next_check(), "") << "it has been in service like this";
}

TEST_F(Uplinks, ANodeThatAlwaysHadBothPortsOnOneLeafReturns) {
    cable(4, 100, 100);
    drain_n4();
    EXPECT_EQ(after_next_check(), "");
}

TEST_F(Uplinks, DeviceNamesThatChangeOrderHoldNoNode) {
    drain_n4();
    const std::string devices = cluster.machine("n4").tree().full("sys/class/infiniband/mlx5_");
    for (const auto& [from, to] : {std::pair("0", "9"), std::pair("1", "0"), std::pair("9", "1")})
        fs::rename(devices + from, devices + to);
    cluster.reboot("n4", false);
    health("n4");
    EXPECT_EQ(after_next_check(), "");
}

TEST_F(Uplinks, ADisklessNodeReturnsOnlyIfItsDrainShowsTheOddPortOnThatLeaf) {
    cable(4, 101, 100);
    drain_n4();
    cable(4, 100, 100);
    cluster.reboot("n4", true);
    health("n4");
    EXPECT_EQ(after_next_check(), "n4");
    cable(4, 101, 100);
    EXPECT_EQ(after_next_check(), "");
}

class UplinksBesideACloud : public Uplinks {
  protected:
    UplinksBesideACloud() : Uplinks("NodeName=burst[1-2] State=CLOUD") {}
};

TEST_F(UplinksBesideACloud, AreWatchedThoughAServerHasTheLeafsFirstPort) {
    fabric.join({100, 5}, {1, 1});
    fabric.join({100, 1}, {900, 1});
    pass_minutes(5);
    cluster.slurm.calls.clear();
    cut();
    pass_minutes(30);
    EXPECT_EQ(namers(), "n1");
    EXPECT_EQ(cluster.state("n4").leaves.begin()->second.bad.size(), 1U);
    EXPECT_THAT(cluster.slurm.calls, testing::IsEmpty());
}

}  // namespace
}  // namespace ibcheck::agent
