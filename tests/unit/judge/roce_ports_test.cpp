// Which RoCE ports count, and what may be said of them.
#include <gtest/gtest.h>

#include "fakes/fake_node.hpp"
#include "ibcheck/judge/node.hpp"
#include "ibcheck/judge/ports.hpp"
#include "ibcheck/judge/roce_use.hpp"
#include "ibcheck/node/traffic_watch.hpp"

namespace ibcheck::judge {
namespace {

const Files set_down{{"state", "1: DOWN"}, {"phys_state", "3: Disabled"}};

TEST(RoceByDefault, CountsActivePortsWithAnAddressUnlessInfiniBandIsInUse) {
    FakeNode node;
    node.card("a", FakeNode::roce("198.18.0.1"))
        .card("b", FakeNode::roce(""))
        .card("c", FakeNode::roce("198.18.1.1", set_down));
    EXPECT_EQ(node.checked(), "a:1");
    EXPECT_EQ(node.checked("LinkLayers=InfiniBand"), "");
    EXPECT_EQ(node.checked("LinkLayers=Ethernet"), "a:1 b:1 c:1");
    EXPECT_EQ(FakeNode(node).card("ib", FakeNode::spare).checked(), "a:1 ib:1");
    EXPECT_EQ(FakeNode(node).card("ib", FakeNode::fallen).checked(), "ib:1");
    EXPECT_EQ(FakeNode(node).card("ib").checked(), "ib:1");
}

TEST(RoceByDefault, AFaultOfAPortThatIsNotProvenIsANoteOrAWarning) {
    const FakeNode node = FakeNode().card("a", FakeNode::roce("198.18.0.1"));
    EXPECT_EQ(node.findings("Rate=400"), "");
    EXPECT_EQ(node.findings("Rate=400 LinkLayers=Ethernet"), "warn port.slow a:1");
    EXPECT_EQ(node.findings("Rate=400 LinkLayers=Ethernet\nFinding=port.slow Severity=fault"), "warn port.slow a:1");
    EXPECT_EQ(node.findings("Rate=400 Ports=a"), "fault port.slow a:1");
}

TEST(RoceByDefault, AStackThatNoJobUsesIsNoFault) {
    const FakeNode node = FakeNode().card("a", FakeNode::roce("198.18.0.1")).ofed_info("MLNX_OFED_LINUX-5.8-1.1.2.1");
    EXPECT_EQ(node.findings(), "");
    EXPECT_EQ(node.findings("LinkLayers=Ethernet"), "fault stack.mismatch");
    Observation seen = node.inspect().seen;
    seen.snapshot.ports.at(0).use = Use::Expected;
    EXPECT_EQ(summary_of(judge_node(seen, CheckRule::of(CheckKind::Health), {}, {}).findings), "warn stack.mismatch");
}

TEST(RoceByDefault, AFrontEndPortDoesNotSilenceMinPorts) {
    const FakeNode node = FakeNode().card("a", FakeNode::roce("198.18.0.1"));
    EXPECT_EQ(node.findings("MinPorts=1"), "warn port.missing");
    EXPECT_EQ(node.findings("MinPorts=2"), "fault port.missing");
}

TEST(RoceByDefault, AFrontEndPortDoesNotStandForAnInfiniBandPortThatNeverCameUp) {
    const FakeNode node = FakeNode().card("a", FakeNode::roce("198.18.0.1")).card("ib", FakeNode::spare);
    EXPECT_EQ(node.findings("MinPorts=1"), "fault port.missing");
}

TEST(RoceByDefault, TheSitesStackIsNotExpectedOfANodeThatUsesNone) {
    const FakeNode node = FakeNode().card("a", FakeNode::roce("198.18.0.1"));
    EXPECT_EQ(node.findings("Stack=5.8"), "");
    EXPECT_EQ(node.findings("Stack=5.8 LinkLayers=Ethernet"), "warn stack.odd");
}

TEST(RoceByDefault, ARateThatMayBeMeantForInfiniBandOnlyWarns) {
    const FakeNode node = FakeNode().card("a", FakeNode::roce("198.18.0.1", {{"rate", "25 Gb/sec (1X EDR)"}}));
    Snapshot snapshot = node.inspect().seen.snapshot;
    State state;
    remember(state.known_ports, snapshot);
    KnownPort& known = state.known_ports.begin()->second;
    known.fabric = "f";
    known.carried_traffic = true;
    config::Settings settings;
    settings.rate = 200;
    const auto findings = [&] {
        select_ports(snapshot.ports, settings, state);
        return summary_of(judge_ports(snapshot, settings, state.known_ports));
    };
    EXPECT_EQ(findings(), "warn port.slow a:1");
    settings.link_layers = {LinkLayer::Ethernet};
    EXPECT_EQ(findings(), "fault port.slow a:1");
    settings.link_layers.clear();
    known.rate = parse_rate("200 Gb/sec (4X HDR)");
    EXPECT_EQ(findings(), "fault port.slow a:1");
}

TEST(RocePorts, ASparePortThatIsSetDownIsNotMissed) {
    const FakeNode before = FakeNode().card("ib").card("a", FakeNode::roce("198.18.0.1"));
    EXPECT_EQ(before.later(1).port("a", set_down).findings("LinkLayers=InfiniBand,Ethernet", &before), "");
}

TEST(RocePorts, ALostAddressIsNamed) {
    const FakeNode before = FakeNode().card("a", FakeNode::roce("198.18.0.1"));
    const FakeNode after = before.later(1).port("a", FakeNode::roce(""));
    EXPECT_EQ(after.findings("Ports=a", &before), "warn pair.untested a:1");
    EXPECT_EQ(after.findings("Ports=a"), "");
    EXPECT_EQ(before.findings("Ports=a Subnet=198.18.1.0/24"), "warn pair.untested a:1");
    EXPECT_EQ(before.findings("Ports=a Subnet=198.18.0.0/24"), "");
    // A capture of release 0.1.0 has no GID table.
    EXPECT_EQ(FakeNode().card("a", FakeNode::ethernet).findings("Ports=a Subnet=198.18.1.0/24"), "");
}

TEST(RocePorts, ABondIsJudgedByItsLegsAndNotItsRate) {
    FakeNode before = FakeNode().card("mlx5_bond_0", FakeNode::roce("198.18.0.1"));
    before.put("sys/class/net/rail0/bonding/slaves", "p0 p1").put("sys/class/net/p0/operstate", "up");
    FakeNode after = before.later(1).port("mlx5_bond_0", {{"rate", "40 Gb/sec (4X QDR)"}});
    EXPECT_EQ(after.findings("Ports=mlx5_bond_0 Rate=200", &before), "");
    after.put("sys/class/net/p1/operstate", "down");
    EXPECT_EQ(after.findings("Ports=mlx5_bond_0", &before), "warn port.odd mlx5_bond_0:1");
}

TEST(RocePorts, AProvenPortIsMissedUnlessItHasJoinedABond) {
    const KnownPort proven{.link_layer = LinkLayer::Ethernet, .fabric = "f", .carried_traffic = true};
    const KnownPorts known{{"0000:18:00.0/1", proven}, {"0000:18:00.1/1", proven}};
    const auto findings = [&](const std::string& name) {
        const node::CheckResult now = FakeNode().card(name, FakeNode::roce("198.18.0.1"), "0000:18:00.0").inspect();
        return summary_of(judge_ports(now.seen.snapshot, {}, known));
    };
    EXPECT_EQ(findings("mlx5_0"), "fault port.missing");
    EXPECT_EQ(findings("mlx5_bond_0"), "");
}

TEST(RocePorts, OneThatIsExpectedRestsForADayAndOneOfUnknownUseForGood) {
    Port port{.link_layer = LinkLayer::Ethernet};
    port.adapter.name = port.adapter.pci = "a";
    KnownPorts known{{port.key(), KnownPort{.name = port.name(), .link_layer = LinkLayer::Ethernet}}};
    const WallTime now = wall_now();
    const auto rests = [&](Use use, int hours) {
        port.use = use;
        return may_rest(port, known, now + std::chrono::hours(hours));
    };
    for (int tries = 0; tries < 3; ++tries) {
        EXPECT_FALSE(rests(Use::Unknown, 0));
        note_pair_tests(known, {PortInfo{.name = port.name()}}, Carryover{.failed = {port.name()}}, now);
    }
    EXPECT_TRUE(rests(Use::Unknown, 1000) && rests(Use::Expected, 23));
    EXPECT_FALSE(rests(Use::Expected, 25) || rests(Use::Proven, 0));
}

TEST(TrafficWatch, CountsOnlyWhatIsSentWhileThePortIsNotOurs) {
    const Scratch scratch;
    const sysfs::Tree tree(scratch.path() + "/");
    Port port;
    port.adapter.name = "a";
    const auto has_sent = [&](int count) {
        scratch.put("sys/class/infiniband/a/ports/1/hw_counters/sent_pkts", std::to_string(count));
    };
    node::TrafficWatch watch;
    has_sent(50'000);
    EXPECT_FALSE(watch.has_seen_others(tree, port));
    std::shared_ptr<void> first = watch.hold(tree, port);
    std::shared_ptr<void> second = watch.hold(tree, port);
    first.reset();
    has_sent(900'000);
    EXPECT_FALSE(watch.has_seen_others(tree, port));
    second.reset();
    has_sent(900'050);
    EXPECT_FALSE(watch.has_seen_others(tree, port));
    has_sent(3);
    EXPECT_FALSE(watch.has_seen_others(tree, port));
    has_sent(5'000);
    first = watch.hold(tree, port);
    EXPECT_TRUE(watch.has_seen_others(tree, port));
}

}  // namespace
}  // namespace ibcheck::judge
