#include <gtest/gtest.h>

#include "fakes/scripted_group.hpp"
#include "ibcheck/base/json.hpp"
#include "ibcheck/judge/peers.hpp"

namespace ibcheck::judge {
namespace {

class RoceSetups : public testing::Test {
  protected:
    RoceSetups() {
        std::string map(64, '-');
        map[26] = '3';
        for (NodeInfo& info : group.members) {
            info.ports[0].name = "a:1";
            info.ports[0].address.mtu = 4096;
            info.ports[0].setup = RoceSetup{9000, {{"", 8, map}}};
        }
    }

    PortInfo& port(size_t member) { return group.members.at(member).ports[0]; }
    DcbSetup& dcb(size_t member) { return port(member).setup->dcb.back(); }
    // The ports go through their form in a message.
    std::string found() {
        for (NodeInfo& info : group.members)
            info.ports[0] = *from_json_text<PortInfo>(json_line(to_json(info.ports[0])));
        std::vector<std::string> lines;
        for (const Finding& finding : at_least(Severity::Warn, judge_peers(group.members)))
            lines.push_back(finding.line());
        return join(lines, "\n");
    }

    Scripted group{"aaaa"};
};

TEST_F(RoceSetups, EachDifferenceIsNamedOnce) {
    EXPECT_EQ(found(), "");
    port(0).setup->mtu = 1500;
    port(0).address.mtu = 1024;
    dcb(1).pfc = 0;
    dcb(2).dscp.clear();
    dcb(3).dscp[26] = '-';
    EXPECT_EQ(found(),
              "n0 roce.setup a:1: MTU 1500 (expected 9000, as on its peers)\n"
              "n1 roce.setup a:1: PFC off (expected for priority 3, as on its peers)\n"
              "n2 roce.setup a:1: trust PCP (expected DSCP, as on its peers)\n"
              "n3 roce.setup a:1: DSCP 26 has no priority (expected priority 3, as on its peers)");
}

TEST_F(RoceSetups, ALegOfABondIsNamed) {
    port(1).setup->dcb.push_back({"eth3", 0x18, dcb(1).dscp});
    EXPECT_EQ(found(), "n1 roce.setup a:1: PFC for priority 3,4 on eth3 (expected for priority 3, as on its peers)");
}

TEST_F(RoceSetups, ATieIsNoMajorityAndLossyIsValid) {
    dcb(0).pfc = dcb(1).pfc = 0;
    EXPECT_EQ(found(), "");
    dcb(2).pfc = dcb(3).pfc = 0;
    EXPECT_EQ(found(), "");
}

TEST_F(RoceSetups, WhatIsUnknownOrOnAnotherRailOrModelIsNoDifference) {
    dcb(0).pfc.reset();
    port(1).setup = RoceSetup();
    EXPECT_EQ(found(), "");
    port(1).setup = RoceSetup{4200, {}};
    port(1).name = "b:1";
    EXPECT_EQ(found(), "");
    port(1).name = "a:1";
    port(1).cable.model = "other";
    EXPECT_EQ(found(), "");
}

TEST(CapturedSetup, IsReadForEachLegThatIsUp) {
    FakeNode node = FakeNode().card("a", FakeNode::ethernet).port("a", {{"gid_attrs/ndevs/0", "bond0"}});
    node.put("sys/class/net/bond0/bonding/slaves", "eth2 eth3 eth4").put("sys/class/net/bond0/mtu", "9000");
    node.put("etc/ibcheck/dcb/eth2", R"({"pfc":8,"dscp":"3-"})").put("etc/ibcheck/dcb/eth3", R"({"pfc":0})");
    node.put("sys/class/net/eth3/operstate", "down");
    EXPECT_EQ(to_json(node.inspect("LinkLayers=Ethernet").ports().at(0).setup),
              to_json(RoceSetup{9000, {{"eth2", 8, "3-"}}}));
}

}  // namespace
}  // namespace ibcheck::judge
