// Replies written out byte by byte, for what ibsim cannot stage. Offsets are those of the attributes' layouts.
#include "ibcheck/observe/mad/survey.hpp"

#include <gtest/gtest.h>

#include "fakes/fake_node.hpp"
#include "ibcheck/judge/ports.hpp"

namespace ibcheck::mad {
namespace {

using namespace std::chrono_literals;
using Route = Query::Route;

constexpr uint16_t class_info = 0x01, description = 0x10, node_info = 0x11, counters = 0x12, port_info = 0x15,
                   wide_counters = 0x1d, vendor_info = 0xff90;

Reply bytes(std::initializer_list<std::pair<size_t, uint8_t>> values) {
    Reply reply{Reply::Kind::Answered, {}};
    for (const auto& [offset, value] : values) reply.data.at(offset) = value;
    return reply;
}

// LID 9, 1X and 4X, SDR to QDR, running at 4X QDR.
const Reply qdr = bytes({{17, 9}, {29, 0x03}, {30, 0x03}, {31, 0x02}, {32, 0x74}, {35, 0x47}});

// 1X, 2X and 4X, and FDR to HDR.
Reply extended(uint8_t active_width, unsigned active_speed, uint8_t enabled_speeds = 0x07) {
    return bytes({{17, 9},
                  {22, 0x40},
                  {29, 0x13},
                  {30, 0x13},
                  {31, active_width},
                  {32, 0x74},
                  {35, 0x47},
                  {62, static_cast<uint8_t>(active_speed << 4U | 0x07U)},
                  {63, enabled_speeds}});
}

class Survey : public testing::Test {
  protected:
    struct Script : Agent {
        explicit Script(Survey& owner) : test(owner) {}
        Reply get(const Query& query) override {
            test.sent.push_back(query);
            return test.sent.size() == test.lost ? Reply() : test.replies[{query.route, query.attribute}];
        }
        Survey& test;
    };

    size_t lost = 0;  // the number of a packet that gets no answer

    Survey() {
        port.adapter.name = "a";
        port.adapter.driver = "mlx4_core";
        port.checked = true;
        port.state = PortState::Active;
        port.lid = 5;
        port.sm_lid = 1;
        port.rate = Rate{40, 4, "QDR"};
        // A Mellanox switch with GUID 0x2a, reached at its port 3.
        replies[{Route::OneHop, node_info}] = bytes({{2, 2}, {19, 0x2a}, {36, 3}, {38, 0x02}, {39, 0xc9}});
        replies[{Route::OneHop, description}] = bytes({{0, 's'}, {1, 0x1b}, {2, 'w'}});
        replies[{Route::Lid, node_info}] = bytes({{27, 0x77}});
        replies[{Route::Performance, class_info}] = replies[{Route::Performance, counters}] = bytes({});
        both_ends(port_info, qdr);
        both_ends(vendor_info, bytes({}));
    }

    void both_ends(uint16_t attribute, const Reply& reply) {
        replies[{Route::Own, attribute}] = replies[{Route::OneHop, attribute}] = reply;
    }

    std::string run(size_t ports = 1) {
        sent.clear();
        snapshot.ports.clear();
        for (; snapshot.ports.size() < ports; snapshot.ports.back().number = static_cast<int>(snapshot.ports.size()))
            snapshot.ports.push_back(port);
        notes = survey(snapshot.ports, caches, now,
                       [this](const Port&) { return std::unique_ptr<Agent>(std::make_unique<Script>(*this)); });
        recall_fabric(snapshot.ports, caches);
        findings = judge::judge_ports(snapshot, config::Settings(), {});
        return summary_of(findings);
    }

    Port port;
    std::map<std::pair<Route, uint16_t>, Reply> replies;
    std::vector<Query> sent;
    std::map<std::string, FabricCache> caches;
    WallTime now = wall_now();
    Snapshot snapshot;
    Findings notes, findings;
};

TEST_F(Survey, Fdr10AtBothEndsRunningAtQdrIsSlow) {
    EXPECT_EQ(run(), "");
    both_ends(vendor_info, bytes({{7, 1}, {11, 1}, {15, 1}}));
    EXPECT_EQ(run(), "");
    both_ends(vendor_info, bytes({{7, 1}, {11, 1}}));
    EXPECT_EQ(run(), "warn port.slow a:1");
    EXPECT_EQ(summary_of(judge::judge_ports(snapshot, {.rate = 40}, {})), "");
    EXPECT_EQ(
        findings[0].detail(),
        "a:1 <-> s?w (0x000000000000002a):3: 40 Gb/s (4X QDR) (expected 40 Gb/s (4X FDR10), which both ends enable)");
    replies[{Route::OneHop, vendor_info}] = bytes({{7, 1}});
    EXPECT_EQ(run(), "") << "the switch does not enable it";
}

TEST_F(Survey, ALinkIsJudgedByWhatBothEndsEnable) {
    const std::vector<std::pair<Reply, const char*>> links{
        {extended(2, 4), ""},       {extended(2, 2), "warn port.slow a:1"},  {extended(1, 4), "fault port.slow a:1"},
        {extended(2, 2, 0x03), ""}, {extended(16, 4), "warn port.slow a:1"}, {extended(2, 0, 30), ""}};
    for (const auto& [reply, wanted] : links) {
        both_ends(port_info, reply);
        EXPECT_EQ(run(), wanted) << snapshot.ports[0].neighbour->running->text();
    }
}

TEST_F(Survey, ASlowerCableIsAFaultOnlyAgainstTheSitesWordOrTheNodesMemory) {
    both_ends(port_info, extended(2, 2));
    port.rate = Rate{100, 4, "EDR"};
    EXPECT_EQ(run(), "warn port.slow a:1");
    EXPECT_EQ(summary_of(judge::judge_ports(snapshot, {.rate = 100}, {})), "");
    EXPECT_EQ(summary_of(judge::judge_ports(snapshot, {.rate = 200}, {})), "fault port.slow a:1");
    EXPECT_EQ(summary_of(judge::judge_ports(snapshot, {}, {{"a/1", {.rate = Rate{200, 4, "HDR"}}}})),
              "fault port.slow a:1");
}

TEST_F(Survey, SdrIsBelievedWherePortInfoAgrees) {
    port.rate = Rate{10, 4, "SDR"};
    Reply reply = qdr;
    reply.data[35] = 0x17;
    const auto judged = [&] {
        both_ends(port_info, reply);
        run();
        return summary_of(judge::judge_ports(snapshot, {.rate = 40}, {}));
    };
    EXPECT_EQ(judged(), "fault port.slow a:1");
    reply.data[56] = 0x40;
    EXPECT_EQ(judged(), "warn port.odd a:1") << "LinkSpeedExtActive2 says XDR";
    reply = extended(2, 8);
    EXPECT_EQ(judged(), "warn port.odd a:1");
}

TEST_F(Survey, ASwitchThatIgnoresPerformancePacketsStillGivesEveryPortItsFabricAtOnce) {
    replies.erase({Route::Performance, class_info});
    run(8);
    for (const Port& one : snapshot.ports) EXPECT_EQ(one.subnet_manager, "0x0000000000000077") << one.name();
}

TEST_F(Survey, AnSmiDeviceCarriesAllButThePerformancePackets) {
    struct Marking : Script {
        using Script::Script;
        Reply get(const Query& query) override {
            EXPECT_NE(query.route, Route::Performance);
            EXPECT_TRUE(query.route != Route::Own || query.port == 3);
            return Script::get(query);
        }
    };
    struct Data : Script {
        using Script::Script;
        Reply get(const Query& query) override {
            return query.route == Route::Performance ? Script::get(query) : Reply();
        }
    };
    port.smi = false;
    port.smi_port = SmiPort{"smi0", 3};
    std::vector<Port> ports{port};
    survey(ports, caches, now, [this](const Port&) {
        return split_agent(std::make_unique<Data>(*this), std::make_unique<Marking>(*this), 3);
    });
    recall_fabric(ports, caches);
    EXPECT_EQ(ports[0].neighbour->guid, "0x000000000000002a");
    EXPECT_FALSE(ports[0].neighbour->running) << "one plane's rate is not the link's";
    EXPECT_EQ(ports[0].samples.size(), 1U);
}

TEST_F(Survey, WideCountersAreReadWhereAdvertisedWithinTheBudget) {
    replies[{Route::Performance, class_info}] = bytes({{7, 0x40}});
    replies[{Route::Performance, wide_counters}] = bytes({{72 + 3, 1}});  // SymbolErrorCounter
    for (int epilog = 0; epilog < 3; ++epilog) {
        run();
        EXPECT_LE(sent.size(), 10U);
    }
    ASSERT_EQ(snapshot.ports[0].samples.size(), 2U);
    for (const Sample& sample : snapshot.ports[0].samples)
        EXPECT_EQ(sample.values.at("symbol_error"), uint64_t{1} << 32U);
}

TEST_F(Survey, TheSubnetManagerIsAskedOnlyWhenSomethingChanged) {
    const auto asked = [&] {
        run();
        return std::count_if(sent.begin(), sent.end(), [](const Query& query) { return query.route == Route::Lid; });
    };
    EXPECT_EQ(asked(), 1);
    EXPECT_EQ(asked(), 0);
    EXPECT_EQ(snapshot.ports[0].subnet_manager, "0x0000000000000077");
    port.sm_lid = 2;
    EXPECT_EQ(asked(), 1);
}

TEST_F(Survey, APortOfALargeFabricAwaitsItsTurnAtTheSubnetManager) {
    port.lid = 2000;
    const Deadline turn = Deadline::in(Seconds(0.1));
    run();
    EXPECT_TRUE(turn.passed());
    EXPECT_EQ(snapshot.ports[0].subnet_manager, "0x0000000000000077");
}

TEST_F(Survey, SilenceCostsEachPortTwoTimeOutsThenBacksOffAndKeepsWhatWasKnown) {
    run(8);
    replies.clear();
    EXPECT_EQ(run(8), "");
    EXPECT_EQ(sent.size(), 16U);
    EXPECT_EQ(notes.size(), 8U);
    EXPECT_EQ(snapshot.ports[7].neighbour->guid, "0x000000000000002a");
    for (const auto& [wait, packets] :
         {std::pair(4min, 0U), std::pair(1min, 1U), std::pair(9min, 0U), std::pair(1min, 1U)}) {
        now += wait;
        run();
        EXPECT_EQ(sent.size(), packets);
        EXPECT_TRUE(notes.empty()) << "it says so once";
    }
}

TEST_F(Survey, OneLostPacketLosesNothing) {
    run();
    for (lost = 1; lost <= 5; ++lost) {
        run();
        EXPECT_EQ(snapshot.ports[0].samples.size(), 1U) << lost;
    }
}

TEST_F(Survey, ASwitchIsAskedWhatKindItsReceiveErrorsAre) {
    replies[{Route::Performance, counters}] = bytes({{9, 50}});              // PortRcvErrors
    replies[{Route::Performance, 0x15}] = bytes({{5, 1}, {7, 40}, {9, 9}});  // physical, malformed, overruns
    run();
    run();
    EXPECT_EQ(snapshot.ports[0].counts(End::Far)["port_rcv_not_physical"], 49U);
}

TEST_F(Survey, AVirtualFunctionSendsNothing) {
    port.smi = false;
    run();
    EXPECT_TRUE(sent.empty());
}

TEST_F(Survey, TheNameMapIsReadAsPeopleWriteIt) {
    run();
    apply_name_map(snapshot.ports,
                   "# 0x2a \"old\"\r\n0x2b \"other\"\r\n  0x000000000000002A\t\"leaf #1\"  # rack 4\r\n");
    EXPECT_EQ(snapshot.ports[0].neighbour->name, "leaf #1");
}

}  // namespace
}  // namespace ibcheck::mad
