// Healthy machines that look faulty, and faulty ones that look as if they had nothing to check.
#include <gtest/gtest.h>

#include "fakes/fake_node.hpp"

namespace ibcheck::judge {
namespace {

TEST(UnusedCard, NeedsNoProviderUntilItIsCabledOrNamed) {
    const auto node = [](const Files& old_port) {
        FakeNode made;
        made.card("mlx5_0")
            .card("mlx4_0", old_port, "", "mlx4_core")
            .put("etc/libibverbs.d/mlx4.driver", "driver mlx4");
        return made.put("usr/lib64/libibverbs.so.1", "").put("usr/lib64/libibverbs/libmlx5-rdmav34.so", "");
    };
    EXPECT_EQ(node(FakeNode::spare).findings(), "warn stack.provider mlx4_0:1");
    EXPECT_EQ(node({}).findings(), "fault stack.provider mlx4_0:1");
    EXPECT_TRUE(contains(node(FakeNode::spare).findings("Ports=mlx4_0"), "fault stack.provider"));
}

TEST(UnusedCard, OfTheSameChipOnAnotherBoardIsNoRail) {
    FakeNode node;
    node.card("a").card("b").card("storage", {{"state", "2: INIT"}, {"lid", "0xffff"}});
    EXPECT_EQ(node.findings(), "fault port.init storage:1");
    EXPECT_EQ(node.device("storage", {{"board_id", "other"}}).findings(), "warn port.init storage:1");
}

TEST(UnusedCard, HasNotFallenAgainAndAgain) {
    FakeNode node;
    node.card("a").card("b", FakeNode::spare);
    EXPECT_EQ(node.port("b", {{"counters/link_downed", "1"}}).findings(), "");
    EXPECT_EQ(node.port("b", {{"counters/link_downed", "80"}}).findings(), "warn port.odd b:1");
}

TEST(BareFunction, OfAConnectX3WarnsUnlessItIsANetworkCard) {
    FakeNode node;
    node.function("0000:05:00.0", {{"class", "0x028000"}, {"vendor", "0x15b3"}});
    node.function("0000:06:00.0", {{"class", "0x028000"}, {"vendor", "0x8086"}});
    EXPECT_EQ(node.findings(), "warn stack.modules");
    EXPECT_EQ(node.function("0000:05:00.0", {{"net/eth0/type", "1"}}).findings(), "");
}

TEST(Container, ThatHasOnlyAVirtualFunctionChecksIt) {
    FakeNode node;
    node.card("a").card("vf", {}, "0000:01:00.2").function("0000:01:00.2", {{"physfn", "../0000:01:00.0"}});
    EXPECT_EQ(node.put("dev/infiniband/uverbs2", "").checked(), "vf:1");
    EXPECT_EQ(node.put("dev/infiniband/uverbs1", "").checked(), "a:1");
}

TEST(OmniPath, CountsReplaysUnderEitherDriver) {
    for (const char* driver : {"hfi1", "hfi2"}) {
        const FakeNode before = FakeNode().card("a", {}, "", driver);
        EXPECT_EQ(before.later(1).port("a", {{"counters/local_link_integrity_errors", "1"}}).findings("", &before), "");
    }
}

TEST(MinPorts, DoesNotCountAPortWhoseFirmwareIsMute) {
    FakeNode node;
    node.card("a").card("b", {{"state", FakeNode::unreadable}});
    EXPECT_EQ(node.findings("MinPorts=2"), "fault port.missing, warn adapter.failed b:1");
}

TEST(NvlinkManagement, IsNotSlowForAUserWhoCannotTellIt) {
    FakeNode node;
    node.card("a");
    for (const std::string function : {"0", "1"}) {
        node.card("m" + function, {{"rate", "100 Gb/sec (2X HDR)"}}, "0000:09:00." + function);
        node.function("0000:09:00." + function, {{"vpd", FakeNode::unreadable}});
    }
    EXPECT_EQ(node.findings("Rate=200"), "");
}

TEST(PortsLine, WithAnInterfacesNameIsASlipAndNoFault) {
    FakeNode node;
    node.card("a").function("0000:01:00.0", {{"net/ib0/operstate", "up"}});
    EXPECT_EQ(node.findings("Ports=ib0"), "unknown check.error");
}

TEST(PortsLine, ThatDescribesOnePortLeavesTheOthersChecked) {
    FakeNode node;
    node.card("a").card("b");
    EXPECT_EQ(node.checked("Ports=a Switch=leaf1"), "a:1 b:1");
    EXPECT_EQ(node.checked("Ports=a Fabric=compute Switch=leaf1"), "a:1");
    EXPECT_EQ(node.checked("Ports=a\nPorts=a PKey=0x8001"), "a:1");
}

}  // namespace
}  // namespace ibcheck::judge
