#include "ibcheck/judge/peers.hpp"

#include <gtest/gtest.h>

#include "fakes/scripted_group.hpp"

namespace ibcheck::judge {
namespace {

TEST(Peers, TheOneThatDiffersIsNamed) {
    Scripted group("aaaaaa");
    for (NodeInfo& info : group.members) info.ports[0].rate = Rate{200, 4, "HDR"};
    group.members[0].stack = "other";
    group.members[1].ports[0].cable.firmware = "other";
    group.members[2].ports[0].cable.model = "other";
    group.members[3].active_ports = 0;
    group.members[4].ports[0].address.mtu = 2048;
    group.members[5].ports[0].rate = Rate{100, 4, "EDR"};
    std::set<std::string> named;
    for (const Finding& finding : judge_peers(group.members)) named.insert(finding.node + " " + finding.code);
    EXPECT_EQ(named, (std::set<std::string>{"n0 stack.odd", "n1 stack.odd", "n2 stack.odd", "n3 port.odd",
                                            "n4 port.odd", "n5 port.odd"}));
}

TEST(Peers, TheNodeWhoseFirstKeyDiffersIsNamed) {
    Scripted group("aaa");
    group.members[1].ports[0].address.pkeys = {0x12, 1};
    EXPECT_EQ(judge_peers(group.members).at(0).line(),
              "n1 port.odd n1: its first full P_Key is 0x8012 (expected 0x8001, as on its peers)");
}

TEST(Peers, WithNoMajorityNoStackIsOdd) {
    Scripted group("aaaa");
    group.members[0].stack = group.members[1].stack = "other";
    EXPECT_EQ(summary_of(judge_peers(group.members)), "");
}

}  // namespace
}  // namespace ibcheck::judge
