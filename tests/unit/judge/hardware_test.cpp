// Where real adapters, drivers and boards differ from the lab's.
#include <gmock/gmock.h>
#include <net/if.h>
#include <sched.h>

#include <cstdlib>
#include <thread>

#include "fakes/fake_node.hpp"
#include "fakes/scratch.hpp"
#include "ibcheck/base/environment.hpp"
#include "ibcheck/base/process.hpp"
#include "ibcheck/observe/sysfs/observe.hpp"

namespace ibcheck::judge {
namespace {

using testing::HasSubstr;

const std::string roce = "LinkLayers=InfiniBand,Ethernet";
const Files unmanaged{{"state", "2: INIT"}, {"lid", "0xffff"}};
const Files dead{{"state", FakeNode::unreadable}, {"rate", FakeNode::unreadable}, {"lid", FakeNode::unreadable}};

TEST(OmniPath, ReplaysAreShownAndNeverJudged) {
    for (const auto& [driver, wanted] : {std::pair("hfi1", ""), std::pair("ib_qib", "fault link.errors a:1")}) {
        const FakeNode before = FakeNode().card("a", {}, "", driver);
        for (const std::string counter : {"local_link_integrity_errors", "link_error_recovery"}) {
            const FakeNode node = before.later(1).port("a", {{"counters/" + counter, "12"}});
            EXPECT_EQ(node.findings("", &before), wanted) << counter;
            EXPECT_EQ(node.inspect().ports().at(0).counts(End::Host).at(counter), 12U);
        }
    }
    const FakeNode before = FakeNode().card("a", {}, "", "hfi1");
    EXPECT_EQ(before.later(1).port("a", {{"counters/link_downed", "2"}}).findings("", &before), "fault link.flap a:1");
}

TEST(RoceFlaps, TheCarrierAloneOnlyWarns) {
    const std::string carrier = "sys/class/net/eth2/carrier_down_count";
    const std::string phy = "etc/ibcheck/ethtool/eth2/link_down_events_phy";
    FakeNode before =
        FakeNode().card("a", FakeNode::ethernet).port("a", {{"gid_attrs/ndevs/0", "eth2"}}).put(carrier, "1");
    EXPECT_EQ(before.later(1).put(carrier, "9").findings("Ports=a", &before), "warn link.flap a:1");
    EXPECT_EQ(before.later(1).put(carrier, "9").findings("Ports=a\nCounter=link_downed Warn=never", &before),
              "warn link.flap a:1");
    before.put(phy, "4");
    EXPECT_EQ(before.later(1).put(carrier, "9").findings(roce, &before), "") << "the MTU was changed";
    EXPECT_EQ(before.later(1).put(phy, "6").findings("Ports=a", &before), "fault link.flap a:1");
}

TEST(Ethtool, ReadsAStatisticOfARealInterface) {
    Counts wanted_only, all;
    unsigned wanted = 0;
    std::thread([&] {
        if (unshare(CLONE_NEWNET) != 0) return;
        (void)run_program({find_program("ip"), "link", "add", "near", "type", "veth", "peer", "name", "far"},
                          Deadline::in(Seconds(60)), Seconds(60));
        wanted = if_nametoindex("far");
        wanted_only = sysfs::ethtool_statistics("near", [](std::string_view name) { return name == "peer_ifindex"; });
        all = sysfs::ethtool_statistics("near");
    }).join();
    if (wanted == 0 && variable("CI") != "true") GTEST_SKIP() << "it takes root to make a pair of interfaces";
    EXPECT_EQ(wanted_only, (Counts{{"peer_ifindex", wanted}}));
    EXPECT_GT(all.size(), 1U);
}

TEST(UnmanagedPort, WarnsBesideAWorkingOneUnlessSomethingShowsThatItIsUsed) {
    const FakeNode node = FakeNode().card("a").card("b", unmanaged);
    const FakeNode before = FakeNode().card("a").card("b");
    EXPECT_EQ(node.findings(), "warn port.init b:1");
    EXPECT_EQ(node.findings("Ports=a,b"), "fault port.init b:1");
    EXPECT_EQ(node.findings("", &before), "fault port.init b:1");
    EXPECT_EQ(node.later(0).card("c").findings(), "fault port.init b:1");
    EXPECT_EQ(node.later(0).card("c").device("b", {{"hca_type", "MT4099"}}).findings(), "warn port.init b:1");
    EXPECT_EQ(FakeNode().card("b", unmanaged).findings(), "fault port.init b:1");
}

TEST(UnmanagedPort, MayShowAsDownWithItsLinkUp) {
    const Files trained{{"state", "1: DOWN"}, {"lid", "0xffff"}};
    EXPECT_EQ(FakeNode().card("a", trained).findings(), "fault port.init a:1");
    EXPECT_EQ(FakeNode().card("a").card("b", trained).findings(), "warn port.init b:1");
}

TEST(BareCard, WarnsBesideAWorkingCardOfAnotherKindUnlessItIsRemembered) {
    const auto with_bare = [](const char* id) {
        return FakeNode()
            .card("a")
            .function("0000:01:00.0", {{"vendor", "0x15b3"}, {"device", "0x101b"}})
            .function("0000:02:00.0", {{"class", "0x020700"}, {"vendor", "0x15b3"}, {"device", id}});
    };
    EXPECT_EQ(with_bare("0x673c").findings(), "warn stack.modules");
    EXPECT_EQ(with_bare("0x101b").findings(), "fault stack.modules");
    EXPECT_EQ(with_bare("0x673c").port("a", FakeNode::spare).findings(), "fault stack.modules, warn port.odd a:1");
    const FakeNode before = FakeNode().card("a").card("b");
    EXPECT_EQ(with_bare("0x673c").findings("", &before), "fault stack.modules, fault port.missing b:1");
}

TEST(SuddenSdr, IsNotBelievedOnTheKernelsWordAlone) {
    const FakeNode before = FakeNode().card("a");
    const FakeNode node = before.later(1).port("a", {{"rate", "10 Gb/sec (4X SDR)"}});
    EXPECT_EQ(node.findings("", &before), "warn port.odd a:1");
    EXPECT_EQ(node.findings("Rate=200"), "warn port.odd a:1");
    EXPECT_EQ(node.later(0).port("a", {{"rate", "2.5 Gb/sec (1X SDR)"}}).findings("Rate=200"), "fault port.slow a:1");
}

TEST(Container, AnAdapterThatItWasNotGivenIsSkippedUnlessNamed) {
    FakeNode node = FakeNode().card("a").card("b").put("etc/ibcheck/verbs-devices", "a");
    EXPECT_EQ(node.findings(), "fault stack.provider b:1") << "an older capture says nothing of /dev";
    node.put("dev/infiniband/uverbs1", "");
    EXPECT_EQ(node.checked(), "a:1");
    EXPECT_EQ(node.findings(), "");
    EXPECT_EQ(node.findings("Ports=a,b"), "fault stack.provider b:1");
    node.drop("dev/").put("dev/infiniband/rdma_cm", "").put("etc/ibcheck/verbs-devices", "");
    EXPECT_EQ(node.findings(), "warn stack.provider a:1, warn stack.provider b:1");
}

TEST(DeadFirmware, IsAFaultOnAKnownPortAndHidesNoOther) {
    const FakeNode before = FakeNode().card("a").card("b");
    const FakeNode node = before.later(1).port("a", dead);
    EXPECT_EQ(node.findings(), "warn adapter.failed a:1");
    EXPECT_EQ(node.findings("Ports=a,b"), "fault adapter.failed a:1");
    EXPECT_EQ(node.findings("Ports=b"), "");
    EXPECT_EQ(node.later(0).port("b", FakeNode::spare).findings("", &before),
              "fault adapter.failed a:1, fault port.down b:1");
    EXPECT_EQ(before.later(1).drop("sys/class/infiniband/a/ports/1/state").findings("Ports=a"), "")
        << "a capture cut short";
}

TEST(DeadFirmware, StaysUnreadableInACapture) {
    const Scratch scratch;
    scratch.put("node/sys/class/infiniband/a/ports/1/state/folder", "");
    sysfs::Tree tree(scratch / "node");
    tree.copy_to(scratch / "copy");
    EXPECT_EQ(sysfs::observe_ports(tree).ports.at(0).answer, Answer::Failed);
    EXPECT_EQ(sysfs::observe_ports(sysfs::Tree(scratch / "copy")).ports.at(0).answer, Answer::Failed);
}

TEST(AllDown, OnRoceTooEvenBesideAManagementPort) {
    FakeNode node;
    for (const char* name : {"r0", "r1", "r2", "r3"})
        node.card(name, FakeNode::ethernet, "", "ionic").port(name, FakeNode::spare);
    EXPECT_EQ(node.findings(), "");
    EXPECT_EQ(node.findings(roce), "warn port.odd r0:1");
    EXPECT_EQ(node.card("uplink", FakeNode::ethernet).findings(roce), "warn port.odd r0:1");
    EXPECT_EQ(node.port("r2", {{"state", "4: ACTIVE"}}).findings(roce), "");
    EXPECT_EQ(FakeNode().card("a").card("b", FakeNode::ethernet).port("b", FakeNode::spare).findings(roce), "");
}

TEST(AllDown, IsNotHiddenFromAUserByPortsThatMayManageNvlink) {
    FakeNode node;
    for (const std::string function : {"0", "1"}) {
        node.card("nv" + function, {{"rate", "100 Gb/sec (2X HDR)"}}, "0000:a0:00." + function)
            .function("0000:a0:00." + function, {{"vpd", FakeNode::unreadable}});
    }
    EXPECT_EQ(node.findings(), "") << "it may be an HDR100 card";
    EXPECT_EQ(node.later(0).card("a").card("b").findings(), "");
    EXPECT_EQ(node.card("a", FakeNode::spare).card("b", FakeNode::spare).findings(), "warn port.odd a:1");
}

TEST(MultiPlane, ADataPortIsGivenThePortOfItsSmiDevice) {
    const std::string gid = "fe80:0000:0000:0000:0002:c903:0000:0077";
    FakeNode node;
    node.card("data", {{"cap_mask", "0xa751ec48"}, {"gids/0", gid}}).card("planes", {}, "0000:01:00.0");
    node.drop("sys/class/infiniband_verbs/uverbs2");
    const auto route = [&] {
        const SmiPort found = node.inspect().ports().at(0).smi_port.value_or(SmiPort{"none"});
        return found.device + ":" + std::to_string(found.number);
    };
    EXPECT_EQ(route(), "planes:1");
    node.port("planes", {{"gids/0", gid}}, 3);
    EXPECT_EQ(route(), "planes:3");
    node.port("data", {{"cap_mask", "0xa751e848"}});
    EXPECT_EQ(route(), "none:1");
}

TEST(ExpectedVersions, GoByModelAndByWholeParts) {
    FakeNode node;
    node.card("a").device("a", {{"fw_ver", "20.39.1002"}});
    node.card("b").device("b", {{"fw_ver", "28.41.1000"}, {"hca_type", "MT4129"}, {"board_id", "MT_0000000838"}});
    EXPECT_EQ(node.findings("Firmware=MT4123:20.39,mt_0000000838:28.40.1000,MT4129:28.41.1000"), "");
    EXPECT_EQ(node.findings("Firmware=MT4123:20.3"), "warn stack.odd a:1");
    EXPECT_EQ(node.findings("Firmware=20.39.1002"), "warn stack.odd b:1");
    EXPECT_EQ(node.findings("Firmware=20.39.1002,MT4129:28"), "");
    EXPECT_EQ(node.findings("Firmware=1\nNodeName=n1 Firmware=any"), "");
    EXPECT_EQ(node.findings("Firmware=MT4123:21 Finding=stack.odd Severity=fault"), "fault stack.odd a:1");

    EXPECT_EQ(node.findings("Stack=inbox"), "");
    EXPECT_EQ(node.findings("Stack=5.8"), "warn stack.odd");
    node.ofed_info("MLNX_OFED_LINUX-5.8-4.1.5.0").vendor_modules("5.8-4.1.5");
    for (const char* line : {"Stack=5.8", "Stack=inbox,MLNX_OFED_LINUX-5.8-4.1.5.0", "Stack=MT4099:4.9"})
        EXPECT_EQ(node.findings(line), "") << line;
    EXPECT_EQ(node.findings("Stack=MT4129:24.10"), "warn stack.odd");
}

TEST(Ipoib, IsMissedOnlyWhereItWasUpOrIsNamed) {
    const auto with = [](const char* state) {
        return FakeNode()
            .card("a")
            .function("0000:01:00.0", {{"net/ib0/type", "32"}, {"net/ib0/operstate", state}})
            .put("sys/class/net/ib0/operstate", state);
    };
    const FakeNode up = with("up");
    const FakeNode down = with("down");
    EXPECT_EQ(down.findings("", &down), "");
    EXPECT_EQ(down.findings("", &up), "warn ipoib.down a:1");
    EXPECT_THAT(FakeNode().card("a").inspect("", &up).findings.at(0).observed, HasSubstr("ib0 is gone"));
    EXPECT_EQ(down.findings("IPoIB=no", &up), "");
    EXPECT_EQ(down.later(0).put("proc/uptime", "60.00 1.00").findings("IPoIB=ib0"), "") << "it has just booted";
    EXPECT_EQ(up.findings("IPoIB=ib0"), "");
    EXPECT_EQ(down.findings("IPoIB=ib[0-1]"), "warn ipoib.down, warn ipoib.down");
    const FakeNode renamed = FakeNode().card("a").function("0000:01:00.0", {{"net/ibp1s0/operstate", "up"}});
    EXPECT_EQ(renamed.findings("", &up), "");
}

}  // namespace
}  // namespace ibcheck::judge
