#include "ibcheck/slurm/conf.hpp"

#include <gtest/gtest.h>

#include "fakes/scratch.hpp"
#include "ibcheck/slurm/job.hpp"

namespace ibcheck::slurm {
namespace {

std::string leaf_of(const std::string& topology, const std::string& plugin = "topology/tree") {
    const Scratch scratch;
    scratch.put("topology.conf", topology);
    return SlurmConf::load(scratch.put("slurm.conf", "TopologyPlugin=" + plugin))->leaf_of("n2");
}

TEST(Topology, StandsForCablingOnlyWhereItCould) {
    const std::string rest = "SwitchName=b Nodes=m[1-4]\r\nSwitchName=top Switches=a,b\r\n";
    EXPECT_EQ(leaf_of("switchname=a nodes = n[1-4] # rack 1\r\n" + rest), "a");
    EXPECT_EQ(leaf_of("SwitchName=a Nodes=n[1-4]\n" + rest, "topology/block"), "");
    EXPECT_EQ(leaf_of("SwitchName=a Nodes=n[1-4]\n"), "") << "all nodes on one switch";
    EXPECT_EQ(leaf_of("SwitchName=a Nodes=n[1-400]\n" + rest), "") << "more than a switch has ports";
    EXPECT_EQ(leaf_of("SwitchName=a Nodes=n[1-4]\nSwitchName=c Nodes=n2\n" + rest), "") << "on two switches";
}

TEST(Topology, InYamlTakesThePlaceOfTheOldFile) {
    const Scratch scratch;
    scratch.put("topology.conf", "SwitchName=a Nodes=n[1-2]\nSwitchName=b Nodes=n3\n");
    const Result<SlurmConf> conf = SlurmConf::load(scratch.put("slurm.conf", "TopologyPlugin=topology/tree"));
    EXPECT_EQ(conf->nodes_on("a"), (std::vector<std::string>{"n1", "n2"}));
    scratch.put("topology.yaml", "");
    EXPECT_EQ(conf->leaf_of("n2"), "");
}

TEST(SlurmConf, ListsItsNodesUnlessOnlyTheControllerKnowsThemAll) {
    const Scratch scratch;
    const auto nodes = [&](const std::string& more) {
        const std::string text =
            "NodeName=DEFAULT CPUs=8\nNodeName=a[1-2] NodeAddr=x[5-6] RealMemory=7\n"
            "NodeName=b RealMemory=9 Features=rack2\nNodeName=g Gres=gpu:8\n";
        return SlurmConf::load(scratch.put("slurm.conf", text + more))->nodes();
    };
    const std::vector<NodeStatus> all = nodes("");
    ASSERT_EQ(all.size(), 4U);
    EXPECT_EQ(all[1].address + all[2].address, "x6b");
    EXPECT_TRUE(all[0].hardware == all[2].hardware && all[0].hardware != all[3].hardware);
    EXPECT_TRUE(nodes("MaxNodeCount=100").empty() && nodes("NodeName=c State=CLOUD").empty());
}

TEST(SlurmConf, GivesTheNodesThatItListsThoughSlurmHasMore) {
    const Scratch scratch;
    const std::string text = "MaxNodeCount=9\nNodeName=c State=CLOUD\nNodeName=a NodeHostname=h NodeAddr=x\n";
    const std::vector<NodeStatus> all = SlurmConf::load(scratch.put("slurm.conf", text))->listed_nodes();
    ASSERT_EQ(all.size(), 2U);
    EXPECT_TRUE(all[0].powered_down && !all[1].powered_down);
    EXPECT_EQ(all[0].host + all[1].host + all[1].address, "chx");
}

TEST(SlurmConf, OfTheControllerHasThePluginsLineOnlyIfThatWasFetched) {
    const std::string ours = "optional /usr/lib/ibcheck/spank_ibcheck.so Timeout=9\n";
    EXPECT_EQ(SlurmConf::of_controller("", "include /site/plugins/*\n" + ours).plugin()->value().arguments,
              std::vector<std::string>{"Timeout=9"});
    EXPECT_FALSE(SlurmConf::of_controller("", "include /site/plugins/*\n").plugin());
}

TEST(Job, HasEachNodeOfItsComponentsOnce) {
    const Job job{.id = 8, .node = "n3", .heterogeneous = 7, .components = {{7, "n[2-3]", "a"}, {8, "n[1,3]", "b"}}};
    EXPECT_EQ(job.node_list(), (std::vector<std::string>{"n2", "n3", "n1"}));
    EXPECT_EQ(job.component_of("n3").id, 7U);
    EXPECT_EQ(job.component_of("n1").partition, "b");
}

TEST(PluginLine, IsReadAsSlurmReadsIt) {
    const Scratch folder;
    const Result<SlurmConf> conf = SlurmConf::load(folder.put("slurm.conf", ""));
    folder.put("plugstack.conf", "optional /a/spank_ibcheck.so \\\r\n  Mode=observe\r\n");
    EXPECT_EQ((*conf->plugin())->arguments, std::vector<std::string>{"\\"});
    folder.put("plugstack.conf", "optional /a/spank_ibcheck.so" + std::string(4096, ' ') + "Mode=observe\n");
    EXPECT_NE(conf->plugin().error().message.find("4,095"), std::string::npos);
}

}  // namespace
}  // namespace ibcheck::slurm
