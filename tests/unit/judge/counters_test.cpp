#include <gtest/gtest.h>

#include "fakes/fake_node.hpp"
#include "ibcheck/base/json.hpp"
#include "ibcheck/judge/counter_history.hpp"
#include "ibcheck/judge/drain_life.hpp"
#include "ibcheck/judge/open_faults.hpp"
#include "ibcheck/slurm/notes.hpp"

namespace ibcheck::judge {
namespace {

using namespace std::chrono_literals;

// One port whose counters a test raises, with the log stored and read back at every step.
class Counters : public testing::Test {
  protected:
    Counters() {
        port.adapter.name = "a";
        port.checked = true;
        port.state = PortState::Active;
        for (const CounterRule& rule : counter_rules) host[std::string(rule.name)] = far[std::string(rule.name)] = 0;
        far["port_xmit_packets"] = 1000;
    }

    void sample(Seconds after) {
        port.samples = {{.source = "counters", .end = End::Host, .values = host},
                        {.source = switch_port, .end = End::Far, .wide = false, .values = far}};
        snapshot.ports = {port};
        snapshot.uptime = uptime += after;
        history = *from_json_text<CounterHistory>(json_line(to_json(history)));
        add_samples(history, snapshot);
    }
    void start(JobId job = 1, Seconds after = 1s) {
        sample(after);
        open_job(history, job, history.sampled_at);
    }
    std::string end(Seconds after, JobId job = 1) {
        sample(after);
        changes = close_job(history, job, snapshot.ports);
        findings = judge_counters(history, snapshot.ports, config::Settings());
        return summary_of(findings);
    }
    std::string job(Seconds length, const std::string& counter, uint64_t delta) {
        start();
        host[counter] += delta;
        return end(length);
    }

    Port port;
    Counts host, far;
    std::string switch_port = "leaf:1";
    Snapshot snapshot;
    Seconds uptime{100};
    CounterHistory history;
    std::vector<Change> changes;
    Findings findings;
};

TEST_F(Counters, EachLimitOfTheTable) {
    const std::vector<std::tuple<std::string, uint64_t, std::string>> table{
        {"link_downed", 1, "warn link.flap"},
        {"link_downed", 2, "fault link.flap"},
        {"local_link_integrity_errors", 1, "fault link.errors"},
        {"symbol_error", 9, ""},
        {"symbol_error", 10, "warn link.errors"},
        {"symbol_error", 119, "warn link.errors"},
        {"symbol_error", 120, "fault link.errors"},
        {"link_error_recovery", 1, "warn link.errors"},
        {"link_error_recovery", 10, "fault link.errors"},
        {"port_rcv_errors", 10, "warn link.errors"},
        {"port_rcv_errors", 1000, "fault link.errors"},
        {"excessive_buffer_overrun_errors", 14, "warn link.errors"},
        {"port_xmit_discards", 99, ""},
        {"port_xmit_discards", 60000, "warn fabric.errors"},
        {"port_rcv_remote_physical_errors", 100, "warn fabric.errors"}};
    for (const auto& [counter, delta, wanted] : table) {
        history = {};
        EXPECT_EQ(job(10min, counter, delta), wanted.empty() ? "" : wanted + " a:1") << counter << " " << delta;
    }
}

TEST_F(Counters, ARateIsOverTheJobsHoursButACeilingOverOne) {
    EXPECT_EQ(job(1000h, "symbol_error", 9000), "");
    EXPECT_EQ(job(1000h, "symbol_error", 65535 - 9000), "fault link.errors a:1");
    EXPECT_EQ(job(1h, "symbol_error", 0), "");
    EXPECT_EQ(summary_of(judge_blindness(snapshot.ports)), "warn counter.saturated a:1");
    snapshot.ports[0].samples.push_back(
        {.source = "counters/64", .end = End::Host, .wide = true, .values = {{"symbol_error", 70000}}});
    EXPECT_EQ(summary_of(judge_blindness(snapshot.ports)), "");
}

TEST_F(Counters, ShortJobsAddUpAndALongQuietOneDilutesNothing) {
    EXPECT_EQ(job(200h, "symbol_error", 1), "");
    for (int i = 0; i < 119; ++i) ASSERT_NE(job(5s, "symbol_error", 1), "fault link.errors a:1") << i;
    EXPECT_EQ(job(5s, "symbol_error", 1), "fault link.errors a:1");
    EXPECT_LE(history.ports.begin()->second.series["counters"].deltas.size(), 64U);
    EXPECT_EQ(job(5s, "symbol_error", 0), "") << "nothing new";
}

TEST_F(Counters, OverlappingJobsCountAFlapOnceAndBothSeeIt) {
    start(1);
    start(2);
    ++host["link_downed"];
    EXPECT_EQ(end(1min, 1), "warn link.flap a:1");
    EXPECT_EQ(end(1min, 2), "warn link.flap a:1");
    EXPECT_EQ(changes.at(0).counts, (Counts{{"link_downed", 1}}));
}

TEST_F(Counters, FlapsCountDuringJobsForADay) {
    EXPECT_EQ(job(1min, "link_downed", 1), "warn link.flap a:1");
    sample(25h);
    EXPECT_EQ(job(1min, "link_downed", 1), "warn link.flap a:1");
    host["link_downed"] += 5;
    host["symbol_error"] += 5000;
    EXPECT_EQ(job(1min, "link_downed", 0), "") << "a reseat between jobs";
    EXPECT_EQ(job(20h, "link_downed", 1), "fault link.flap a:1");
    EXPECT_EQ(findings[0].detail(), "a:1: link_downed +2 in 20h (limit 2)");
}

TEST_F(Counters, InALongJobFlapsMustBeShownToFallWithinADay) {
    EXPECT_EQ(job(14 * 24h, "link_downed", 2), "warn link.flap a:1");
    history = {};
    EXPECT_EQ(job(14 * 24h, "link_downed", 15), "fault link.flap a:1");
    history = {};
    start();
    host["link_downed"] += 2;
    EXPECT_EQ(end(5min, 0), "") << "a health check in mid-job";
    EXPECT_EQ(end(72h), "fault link.flap a:1");
}

TEST_F(Counters, ErrorsWhileALinkTrainsAreExcusedThoughItFellBeforeTheLastReading) {
    start();
    port.state = PortState::Down;
    host["link_downed"] = 1;
    end(1min);
    port.state = PortState::Active;
    host["symbol_error"] = far["symbol_error"] = 500;
    EXPECT_EQ(end(1min), "");
    host["symbol_error"] = 1000;
    EXPECT_EQ(end(1min), "fault link.errors a:1");
}

TEST_F(Counters, MalformedPacketsAreNoFaultOfTheCable) {
    far["port_rcv_not_physical"] = 0;
    start();
    far["port_rcv_errors"] = far["port_rcv_not_physical"] = 5000;
    EXPECT_EQ(end(1min), "");
    far["port_rcv_errors"] = 7000;
    EXPECT_EQ(end(1min), "fault link.errors a:1");
}

TEST_F(Counters, ClearingTheSwitchsCountersExcusesNoErrors) {
    start();
    far["port_xmit_packets"] = 5;
    host["symbol_error"] = 5000;
    EXPECT_EQ(end(1h), "fault link.errors a:1");
}

TEST_F(Counters, AJobWhoseEpilogNeverRanDoesNotMakeAReseatAFault) {
    start(7);
    host["link_downed"] += 3;
    EXPECT_EQ(job(1min, "link_downed", 0), "");
}

TEST_F(Counters, AFlapCountsAtTheLargerEndAndOwnsItsErrors) {
    start();
    far["link_downed"] = host["link_downed"] = 1;
    far["symbol_error"] = 50000;
    EXPECT_EQ(end(1min), "warn link.flap a:1");
}

TEST_F(Counters, ASwitchThatRestartedExcusesBothEnds) {
    start();
    host["link_downed"] = 2;
    far["port_xmit_packets"] = 5;
    EXPECT_EQ(end(1h), "");
}

TEST_F(Counters, ErrorsAtTheFarEndSaySo) {
    start();
    far["port_rcv_errors"] = 2000;
    EXPECT_EQ(end(30min), "fault link.errors a:1");
    EXPECT_EQ(findings[0].observed, "port_rcv_errors +2000 in 30m at the far end");
}

TEST_F(Counters, AFallIsAReset) {
    host["symbol_error"] = 9000;
    start();
    host["symbol_error"] = 12;
    EXPECT_EQ(end(1min), "warn link.errors a:1");
    EXPECT_EQ(changes.at(0).counts.at("symbol_error"), 12U);
}

TEST_F(Counters, ARebootAReloadAnotherCardOrAnotherSwitchPortStartAfresh) {
    const std::vector<std::function<void()>> events{[&] { snapshot.boot_id += "x"; },
                                                    [&] { ++port.adapter.generation; },
                                                    [&] { port.adapter.guid += "x"; }, [&] { switch_port = "leaf:2"; }};
    port.adapter.pci = "0000:01:00.0";
    for (const auto& event : events) {
        start();
        event();
        far["symbol_error"] += 5000;
        EXPECT_EQ(end(1min), "");
    }
}

TEST(CapturedCounters, ARenamedDeviceKeepsItsOwn) {
    const FakeNode before = FakeNode().card("x", {{"counters/symbol_error", "7000"}}).card("y");
    EXPECT_EQ(FakeNode().card("y", {{"counters/symbol_error", "7000"}}).card("x").later(1).findings("", &before), "");
}

TEST(CapturedCounters, ACounterThatWasUnreadableIsNotZero) {
    const FakeNode before = FakeNode().card("a", {{"counters/symbol_error", FakeNode::unreadable}});
    EXPECT_EQ(before.later(1).port("a", {{"counters/symbol_error", "7000"}}).findings("", &before), "");
}

TEST(CapturedCounters, RoceFlapsComeFromTheDriverElseTheNetdev) {
    const std::string config = "Ports=a\nFinding=link.flap Severity=fault";
    FakeNode before = FakeNode().card("a", FakeNode::ethernet).port("a", {{"gid_attrs/ndevs/0", "eth2"}});
    before.put("sys/class/net/eth2/carrier_down_count", "253");
    const auto flapped = [&] {
        return before.later(1).put("sys/class/net/eth2/carrier_down_count", "255").findings(config, &before);
    };
    EXPECT_EQ(flapped(), "warn link.flap a:1") << "a changed MTU also drops the carrier";
    before.port("a", {{"hw_counters/link_downed", "0"}});
    EXPECT_EQ(flapped(), "");
}

TEST(Lifecycle, ANodeThatForgotItsPortDoesNotReturnWithoutIt) {
    const FakeNode healthy = FakeNode().card("a").card("b");
    const auto ports = [](const FakeNode& node) { return node.inspect().seen.snapshot.ports; };
    for (const Files& fault : {FakeNode::spare, Files{{"rate", "100 Gb/sec (4X EDR)"}}}) {
        const FakeNode broken = healthy.later(1).port("b", fault);
        slurm::NodeStatus node;
        node.reason = slurm::drain_reason({.finding = broken.inspect("", &healthy).findings.at(0)});
        const Finding cause = slurm::evidence_of(node).finding;
        EXPECT_TRUE(why_unproven(cause, ports(broken), config::Settings())) << node.reason;
        EXPECT_FALSE(why_unproven(cause, ports(healthy), config::Settings())) << node.reason;
    }
}

TEST(Lifecycle, OnlyAQuietNodeWhoseRepairCanBeTestedMayReturn) {
    const WallTime drained = wall_now();
    const Action drain{.kind = ActionKind::Drain, .target = "n1", .outcome = Outcome::Done, .detail = ""};
    State state;
    const auto is_kept_out = [&](const Code& kind, std::chrono::seconds later) {
        state.faults = {OpenFault::of({.time = drained, .finding = kind("")}, false)};
        return why_kept_out(state, config::Settings(), drained + later).has_value();
    };
    note_action(state, drain, drained - 8 * 24h);
    note_action(state, drain, drained - 6 * 24h);
    note_action(state, drain, drained);
    EXPECT_TRUE(is_kept_out(code::port_down, 9min));
    EXPECT_FALSE(is_kept_out(code::port_down, 10min));
    EXPECT_FALSE(is_kept_out(code::pair_unreachable, 1h));
    EXPECT_TRUE(is_kept_out(code::link_flap, 1h));
    note_action(state, drain, drained);
    EXPECT_TRUE(is_kept_out(code::port_down, 30 * 24h)) << "a repeat offender, however long it waits";
}

}  // namespace
}  // namespace ibcheck::judge
