#include <gmock/gmock.h>

#include "fakes/fake_node.hpp"
#include "ibcheck/config/config.hpp"
#include "ibcheck/judge/counter_history.hpp"
#include "ibcheck/judge/repair.hpp"

namespace ibcheck::judge {
namespace {

const std::string named_port = "LinkLayers=Ethernet\nPorts=a\n";

FakeNode roce_node(const std::string& netdev = "eth2") {
    return FakeNode().card("a", FakeNode::ethernet).port("a", {{"gid_attrs/ndevs/0", netdev}});
}

FakeNode bonded_node() {
    return roce_node("bond0").put("sys/class/net/bond0/bonding/slaves", "eth2 eth3");
}

// Two captures an hour apart.
struct Hour {
    explicit Hour(const FakeNode& node = roce_node()) : before(node), after(node.later(1)) {}

    Hour& file(const std::string& path, uint64_t from, uint64_t to) {
        before.put(path, std::to_string(from));
        after.put(path, std::to_string(to));
        return *this;
    }
    Hour& rise(const std::string& statistic, uint64_t by, const std::string& netdev = "eth2") {
        return file("etc/ibcheck/ethtool/" + netdev + "/" + statistic, 7, 7 + by);
    }
    Hour& bad_cable(const std::string& netdev = "eth2") {
        return rise("uncorrectable_blocks", 5000, netdev).rise("rx_crc_errors_phy", 50, netdev);
    }
    node::CheckResult result(const std::string& config = "") const {
        return after.inspect(named_port + config, &before);
    }
    std::string findings(const std::string& config = "") const { return summary_of(result(config).findings); }

    FakeNode before, after;
};

TEST(RoceCounters, EachDriversFlapsDrain) {
    for (const char* name : {"link_down_events_phy", "link_down_events", "ext_down_count"}) {
        EXPECT_EQ(Hour().rise(name, 1).findings(), "warn link.flap a:1") << name;
        EXPECT_EQ(Hour().rise(name, 2).findings(), "fault link.flap a:1") << name;
    }
}

TEST(RoceCounters, ErrorsAfterFecDrainOnlyBesideDamagedFrames) {
    const std::vector<std::tuple<std::string, std::string, uint64_t>> table{
        {"rx_pcs_symbol_err_phy", "rx_crc_errors_phy", 100000},
        {"rx_pcs_symbol_err", "rx_fcs_err_frames", 100000},
        {"rx_fec_uncorrectable_blocks", "rx_fcs_err_frames", 1000},
        {"uncorrectable_blocks", "rx_crc_errors.nic", 1000}};
    for (const auto& [errors, frames, limit] : table) {
        EXPECT_EQ(Hour().rise(errors, limit).rise(frames, 5).findings(), "fault link.errors a:1") << errors;
        EXPECT_EQ(Hour().rise(errors, limit - 1).rise(frames, 5).findings(), "warn link.errors a:1") << errors;
        EXPECT_EQ(Hour().rise(errors, limit / 10 - 1).rise(frames, 5).findings(), "") << errors;
        EXPECT_EQ(Hour().rise(errors, 100 * limit).rise(frames, 0).findings("Finding=link.errors Severity=fault"),
                  "warn link.errors a:1");
    }
}

TEST(RoceCounters, DamagedFramesAloneNeverDrain) {
    EXPECT_EQ(Hour().rise("rx_crc_errors_phy", 1000000).findings("Finding=fabric.errors Severity=fault"),
              "warn fabric.errors a:1");
    EXPECT_FALSE(config::Config::parse("Counter=crc_errors Fault=5", "test"));
    EXPECT_EQ(Hour().rise("rx_crc_errors_phy", 5).findings("Counter=crc_errors Warn=5 Fault=never"),
              "warn fabric.errors a:1");
}

TEST(RoceCounters, AHostThatStormsIsNamedAndNeverDrained) {
    const Findings found = at_least(
        Severity::Warn,
        Hour().rise("tx_pause_storm_warning_events", 1).result("Finding=fabric.errors Severity=fault").findings);
    ASSERT_EQ(summary_of(found), "warn fabric.errors a:1");
    EXPECT_EQ(found[0].blame, model::Blame::Node);
    EXPECT_THAT(found[0].action, testing::HasSubstr("pausing"));
    EXPECT_FALSE(config::Config::parse("Counter=pause_storms Fault=5", "test"));
}

TEST(RoceCounters, CongestionAndRetriesAreOnlyRecorded) {
    constexpr uint64_t many = 1000000000;
    Hour hour;
    Counts wanted;
    for (const char* name :
         {"rx_prio3_pause_duration", "rx_discards_phy", "pfc_pri3_tx_duration_us", "link_xoff_tx.nic"})
        hour.rise(name, wanted[name] = many);
    for (const std::string name : {"np_cnp_sent", "rx_ecn_marked_pkts", "cnpSent", "to_retransmits"})
        hour.file("sys/class/infiniband/a/ports/1/hw_counters/" + name, 0, wanted[name] = many);
    EXPECT_EQ(hour.findings(), "");
    EXPECT_EQ(hour.result().changes.at(0).counts, wanted);
}

TEST(RoceCounters, AreNotReadOnInfiniBand) {
    const FakeNode node = FakeNode().card("a", {{"hw_counters/to_retransmits", "1"}, {"hw_counters/np_cnp_sent", "1"}});
    EXPECT_EQ(node.inspect().ports().at(0).samples.size(), 1U);
}

TEST(RoceCounters, ThoseOfInfiniBandAreIgnoredAlsoInAnOlderHistory) {
    Hour hour;
    EXPECT_EQ(hour.file("sys/class/infiniband/a/ports/1/counters/port_rcv_errors", 65000, 9000).findings(), "");
    const std::vector<Port> ports = hour.result().ports();
    CounterHistory history;
    history.ports[ports.at(0).key()].series["counters"].deltas = {{.counts = {{"port_rcv_errors", 9000}}}};
    EXPECT_EQ(summary_of(judge_counters(history, ports, config::Settings())), "");
}

TEST(RoceCounters, ANewSourceIsNoRiseAndAnOldOneGoesOn) {
    Hour hour;
    hour.before.put("sys/class/net/eth2/carrier_down_count", "1");
    hour.after.put("etc/ibcheck/ethtool/eth2/ext_down_count", "40")
        .put("etc/ibcheck/ethtool/eth2/rx_crc_errors_phy", "900000")
        .put("etc/ibcheck/ethtool/eth2/uncorrectable_blocks", "900000");
    EXPECT_EQ(hour.findings(), "");
    EXPECT_EQ(hour.rise("link_down_events_phy", 2).findings(), "fault link.flap a:1");
}

TEST(RoceCounters, ALinkThatTrainsIsExcused) {
    EXPECT_EQ(Hour().bad_cable().findings(), "fault link.errors a:1");
    EXPECT_EQ(Hour().bad_cable().rise("link_down_events_phy", 1).findings(), "warn link.flap a:1");
    Hour reset;
    reset.bad_cable().file("etc/ibcheck/ethtool/eth2/link_down_events_phy", 3, 0);
    EXPECT_EQ(reset.file("sys/class/net/eth2/carrier_down_count", 3, 4).findings(), "");
    Hour leg_came_up(bonded_node());
    leg_came_up.before.put("sys/class/net/eth2/operstate", "down");
    EXPECT_EQ(leg_came_up.bad_cable().findings(), "");
}

TEST(RoceCounters, AnInterfaceThatWasSetDownHasNotFlapped) {
    Hour hour(bonded_node());
    hour.rise("link_down_events_phy", 2).after.put("sys/class/net/eth2/flags", "0x1803");
    EXPECT_EQ(hour.findings(), "fault link.flap a:1");
    hour.after.put("sys/class/net/eth2/flags", "0x1802");
    EXPECT_EQ(hour.findings(), "");
}

TEST(RoceCounters, EachLegOfABondIsJudgedAloneAndNamed) {
    Hour both(bonded_node());
    both.rise("link_down_events_phy", 1).rise("link_down_events_phy", 1, "eth3");
    EXPECT_EQ(both.findings(), "warn link.flap a:1, warn link.flap a:1");
    EXPECT_EQ(both.result().changes.at(0).counts, (Counts{{"link_downed", 2}}));
    EXPECT_EQ(both.result().ports().at(0).counts(End::Host).at("link_downed"), 16U);

    const Findings found = Hour(bonded_node()).rise("link_down_events_phy", 1).bad_cable("eth3").result().findings;
    ASSERT_EQ(summary_of(found), "fault link.errors a:1, warn link.flap a:1");
    EXPECT_EQ(found[0].observed, "fec_uncorrectable_blocks +5000 in 1h on eth3");
    EXPECT_EQ(Hour(bonded_node()).file("sys/class/net/eth3/carrier_down_count", 1, 9).findings(), "warn link.flap a:1");
}

TEST(RoceCounters, ARepairFailsIfErrorsRiseUnderLoad) {
    const Hour hour = Hour(bonded_node()).bad_cable("eth3");
    const Findings found =
        judge_load(hour.before.inspect(named_port).ports(), hour.result().ports(), config::Settings());
    ASSERT_EQ(found.size(), 1U);
    EXPECT_EQ(found[0].observed, "fec_uncorrectable_blocks +5000 on eth3 during the test");
}

}  // namespace
}  // namespace ibcheck::judge
