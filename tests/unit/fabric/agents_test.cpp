#include "lib/fabric/live/agents.hpp"

#include <gmock/gmock.h>

#include "ibcheck/fabric/read.hpp"
#include "ibcheck/fabric/rules.hpp"

namespace ibcheck::fabric {
namespace {

using agent::CabledPort;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

CabledPort roce_port(const std::string& adapter, const std::string& leaf, const std::string& port) {
    return {.adapter = adapter,
            .checked = true,
            .up = true,
            .roce = true,
            .neighbour = Neighbour{.guid = leaf, .name = leaf, .is_switch = true, .port_name = port}};
}

class AgentsWord : public testing::Test {
  protected:
    // n1 to n8 have mlx5_0 on leaf0 and mlx5_1 on leaf1.
    void cable_two_rails() {
        for (int number = 1; number <= 8; ++number) {
            for (const std::string rail : {"0", "1"}) {
                CabledPort port = roce_port("mlx5_" + rail, "leaf" + rail, "swp" + std::to_string(number));
                port.pci = "0000:1" + rail + ":00.0";
                nodes["n" + std::to_string(number)].push_back(port);
            }
        }
    }

    // One leaf, with the firmware's descriptions on its two adapters.
    void discover_a_leaf() {
        fabric = *parse_dump(R"(Switch 8 "S-00000000000000f0" # "leaf" base port 0 lid 1 lmc 0
            [1] "H-00000000000000a1"[1] # "MT4123 ConnectX6" lid 2 4xHDR
            [2] "H-00000000000000a2"[1] # "MT4123 ConnectX6" lid 3 4xHDR
            Ca 1 "H-00000000000000a1" # "MT4123 ConnectX6")");
    }

    static CabledPort on_the_leaf(const std::string& adapter, const std::string& guid, int port) {
        return {.adapter = adapter,
                .node_guid = "0x00000000000000" + guid,
                .checked = true,
                .up = true,
                .neighbour = Neighbour{.guid = "0x00000000000000f0", .name = "leaf", .port = port, .is_switch = true}};
    }

    std::vector<std::string> cables() {
        add_agents_word(fabric, nodes);
        name_devices(fabric, "");
        std::vector<std::string> texts;
        for (const Link& link : fabric.links)
            texts.push_back(fabric.text(link.ends[0]) + " " + fabric.text(link.ends[1]));
        return texts;
    }

    static std::vector<std::string> observed(const Findings& findings) {
        std::vector<std::string> texts;
        for (const Finding& finding : findings) texts.push_back(finding.observed);
        return texts;
    }

    Fabric fabric;
    PortsByNode nodes;
};

TEST_F(AgentsWord, LldpShowsTwoCablesThatWereSwapped) {
    cable_two_rails();
    std::swap(nodes["n3"][0].neighbour, nodes["n3"][1].neighbour);
    EXPECT_EQ(cables().size(), 16U);
    EXPECT_THAT(observed(judge_rails(fabric)),
                ElementsAre("n3 mlx5_0:1 is on leaf1, where other nodes have their mlx5_1:1",
                            "n3 mlx5_1:1 is on leaf0, where other nodes have their mlx5_0:1"));
    EXPECT_THAT(judge_uplinks(fabric), IsEmpty());
}

TEST_F(AgentsWord, DevicesThatChangedNamesAtABootAreOnTheirOwnRails) {
    cable_two_rails();
    std::swap(nodes["n3"][0].adapter, nodes["n3"][1].adapter);
    EXPECT_EQ(cables().size(), 16U);
    EXPECT_THAT(judge_rails(fabric), IsEmpty());
}

TEST_F(AgentsWord, ABondHasACableForEachLeg) {
    nodes["n1"] = {roce_port("mlx5_bond_0", "a+b", "swp1+swp2")};
    nodes["n2"] = {roce_port("mlx5_bond_0", "a", "swp3+swp4")};
    EXPECT_THAT(cables(), ElementsAre("n1 mlx5_bond_0:1 a:swp1", "n1 mlx5_bond_0:1 b:swp2", "n2 mlx5_bond_0:1 a:swp3",
                                      "n2 mlx5_bond_0:1 a:swp4"));
    EXPECT_EQ(fabric.switches(), 2U);
}

TEST_F(AgentsWord, APlanMissesOnlyWhatANodeWouldHaveSeen) {
    cable_two_rails();
    nodes["n1"][0].up = false;
    nodes["n2"][0].neighbour.reset();
    nodes.erase("n3");
    EXPECT_EQ(cables().size(), 12U);
    std::string plan = "leaf0,swp49,spine1,swp1\n";
    for (const char number : std::string("12345678")) {
        for (const char rail : {'0', '1'})
            plan += std::string{'n', number} + ",mlx5_" + rail + ",leaf" + rail + ",swp" + number + "\n";
    }
    EXPECT_THAT(
        observed(*compare(fabric, *parse_plan(plan))),
        ElementsAre("missing: n1:mlx5_0 <-> leaf0:swp1", "not compared: 4 cables of the plan that no node sees"));
}

TEST_F(AgentsWord, AnAdapterIsKnownByItsGuidAndAVirtualFunctionByItsSwitchPort) {
    discover_a_leaf();
    nodes["n1"] = {on_the_leaf("mlx5_0", "a1", 1), on_the_leaf("mlx5_7", "b1", 1)};
    nodes["vm"] = {on_the_leaf("mlx5_0", "b2", 2)};
    EXPECT_THAT(cables(), UnorderedElementsAre("n1 mlx5_0:1 leaf:1", "vm mlx5_0:1 leaf:2"));
}

TEST_F(AgentsWord, WhatANodeRemembersDoesNotOverruleDiscovery) {
    discover_a_leaf();
    nodes["n1"] = {on_the_leaf("mlx5_0", "a1", 2)};
    nodes["n2"] = {on_the_leaf("mlx5_0", "a2", 1), on_the_leaf("mlx5_1", "a3", 3)};
    EXPECT_THAT(cables(), UnorderedElementsAre("n1 mlx5_0:1 leaf:1", "n2 mlx5_0:1 leaf:2"));
}

}  // namespace
}  // namespace ibcheck::fabric
