// The reader of a leaf and the rules on its uplinks together, as a watcher runs them.
#include "ibcheck/observe/mad/uplinks.hpp"

#include <gmock/gmock.h>

#include "fakes/fake_fabric.hpp"
#include "ibcheck/judge/uplinks.hpp"

namespace ibcheck::mad {
namespace {

using testing::HasSubstr;

// Host 1 reads leaf 100, which has hosts on its first `hosts` ports and uplinks on as many more, to spines 201 and up.
// Leaf 101 is cabled to the same spines.
class UplinkWatch : public testing::Test {
  protected:
    void build(int hosts, int cables_to_a_spine = 1) {
        fabric.add_switch(100, "leaf", 2 * hosts + 1);
        fabric.add_switch(101, "other", 2 * hosts + 1);
        for (int i = 0; i < hosts; ++i) {
            const unsigned spine = 201 + static_cast<unsigned>(i / cables_to_a_spine);
            fabric.add_switch(spine, "spine" + std::to_string(spine - 200), 40);
            fabric.join({100, 1 + i}, {1 + i, 1});
            fabric.join({100, hosts + 1 + i}, {spine, 1 + i % cables_to_a_spine});
            fabric.join({101, hosts + 1 + i}, {spine, 21 + i % cables_to_a_spine});
        }
    }
    void start(int hosts = 8, int cables_to_a_spine = 1) {
        build(hosts, cables_to_a_spine);
        EXPECT_EQ(read(2), "");
    }
    // What so many readings name, each as its code and its ends.
    std::string read(int times = 1) {
        std::vector<std::string> named;
        fabric.sent = fabric.lost = 0;
        while (times-- > 0) {
            now += interval;
            const std::optional<LeafReading> reading = read_uplinks(*fabric.agent_of(1), leaf, true, now);
            for (const judge::UplinkFinding& one :
                 judge::judge_uplinks(leaf, reading.value(), config::Settings(), now)) {
                last = one;
                const auto text = [](const SwitchPort& end) {
                    return split(end.name, " ").at(0) + ":" + std::to_string(end.port);
                };
                named.push_back(one.finding.code + " " + text(one.finding.between.at(0)) + "-" +
                                text(one.finding.between.at(1)));
            }
        }
        return join(named, ", ");
    }
    size_t bad() const { return judge::bad_uplinks(leaf).size(); }
    FakeFabric::Port& port(int number) { return fabric.ports.at({100, number}); }

    FakeFabric fabric;
    KnownLeaf leaf{.guid = "0x0000000000000064"};
    WallTime now = wall_now();
    std::chrono::minutes interval{15};
    judge::UplinkFinding last;
};

TEST_F(UplinkWatch, NamesADeadUplinkOnceAndClearsWhenItIsMended) {
    start();
    port(10).down = true;
    EXPECT_EQ(read(), "");
    EXPECT_EQ(read(), "fabric.uplinks leaf:10-spine2:1");
    EXPECT_THAT(last.finding.detail(), testing::EndsWith(":1 is down (expected 8 uplinks that work, and not 7)"));
    EXPECT_EQ(read(100), "");
    EXPECT_EQ(bad(), 1U);
    port(10).down = false;
    EXPECT_EQ(read(), "");
    EXPECT_EQ(bad(), 0U);
}

TEST_F(UplinkWatch, NamesAnUplinkThatIsUpAndCarriesNothing) {
    start();
    port(9).silent = true;
    EXPECT_EQ(read(10), "fabric.uplinks leaf:9-spine1:1");
    EXPECT_EQ(bad(), 1U);
    port(9).silent = false;
    read();
    EXPECT_EQ(bad(), 0U);
}

TEST_F(UplinkWatch, NamesANarrowUplinkEvenIfItWasSoFromTheStart) {
    build(8);
    port(9).narrow = true;
    EXPECT_EQ(read(3), "fabric.slow leaf:9-spine1:1");
    port(16).narrow = true;
    EXPECT_EQ(read(3), "fabric.slow leaf:16-spine8:1");
    EXPECT_THAT(last.finding.observed, HasSubstr("runs at 50 Gb/s (1X HDR), and not at 200 Gb/s (4X HDR)"));
}

TEST_F(UplinkWatch, AcceptsAfterAWeekWhatNobodyMends) {
    start();
    port(9).narrow = port(10).down = true;
    read(2);
    now += std::chrono::hours(6 * 24);
    read();
    EXPECT_EQ(bad(), 2U);
    now += std::chrono::hours(24);
    EXPECT_EQ(read(4), "");
    EXPECT_EQ(bad(), 0U);
}

TEST_F(UplinkWatch, FollowsACableThatMoves) {
    start();
    port(9).down = true;
    fabric.join({100, 17}, {201, 2});
    fabric.join({100, 10}, {50, 1});
    EXPECT_EQ(read(3), "");
    EXPECT_EQ(leaf.uplinks.size(), 7U);
}

TEST_F(UplinkWatch, NamesErrorsThatGoOnAtEitherEndAndNotAgainWhenTheyReturn) {
    build(8);
    port(9).errors = 900;
    EXPECT_EQ(read(2), "");
    fabric.ports.at({203, 1}).errors_at_each_read = 5;
    port(12).errors_at_each_read = 1;
    EXPECT_EQ(read(), "");
    EXPECT_EQ(read(8), "fabric.slow leaf:11-spine3:1");
    fabric.ports.at({203, 1}).errors_at_each_read = 0;
    read(3);
    EXPECT_EQ(bad(), 1U);
    read();
    EXPECT_EQ(bad(), 0U);
    port(11).errors += 500;
    EXPECT_EQ(read(), "");
    EXPECT_EQ(bad(), 1U);
}

TEST_F(UplinkWatch, NamesErrorsThatRiseTwiceInFourReadings) {
    start();
    port(9).errors = port(10).errors = 100;
    EXPECT_EQ(read(3), "");
    port(9).errors += 100;
    EXPECT_EQ(read(), "fabric.slow leaf:9-spine1:1");
    port(10).errors += 100;
    EXPECT_EQ(read(), "");
}

TEST_F(UplinkWatch, NamesAnUplinkThatFallsInThreeOfFourReadingsUntilItHasBeenCalm) {
    start();
    for (const unsigned falls : {20U, 0U, 20U}) {
        port(9).falls += falls;
        EXPECT_EQ(read(), "");
    }
    ++port(9).falls;
    EXPECT_EQ(read(), "fabric.slow leaf:9-spine1:1");
    EXPECT_THAT(last.finding.observed,
                testing::EndsWith("has gone down and come back before 3 of the last 4 readings"));
    read(3);
    EXPECT_EQ(bad(), 1U);
    read();
    EXPECT_EQ(bad(), 0U);
}

TEST_F(UplinkWatch, SaysNothingOfACableThatIsReseatedTwiceAndThenHasItsCountersCleared) {
    start();
    for (int reseats = 0; reseats < 2; ++reseats) {
        port(9).falls += 2;
        port(9).errors += 50;
        EXPECT_EQ(read(), "");
    }
    port(9).falls = port(9).errors = 0;
    EXPECT_EQ(read(4), "");
}

TEST_F(UplinkWatch, TakesNoFallsThatAreHoursApartForFlapping) {
    start();
    interval = std::chrono::hours(24);
    for (int nights = 0; nights < 4; ++nights) {
        ++port(9).falls;
        EXPECT_EQ(read(), "");
    }
}

TEST_F(UplinkWatch, TakesNeitherAClearedNorAnOldFullCounterForErrors) {
    build(8);
    port(9).errors = 70000;
    port(10).errors = 5000;
    port(11).errors = 65534;
    EXPECT_EQ(read(3), "");
    port(10).errors = 200;
    EXPECT_EQ(read(3), "");
    port(11).errors_at_each_read = 100;
    EXPECT_EQ(read(3), "fabric.slow leaf:11-spine3:1");
}

TEST_F(UplinkWatch, SeesErrorsThoughTheSiteKeepsClearingTheCounters) {
    start();
    std::string named;
    for (const unsigned left : {90U, 60U, 30U}) {
        port(9).errors = left;
        named += read();
    }
    EXPECT_EQ(named, "fabric.slow leaf:9-spine1:1");
}

TEST_F(UplinkWatch, SeesErrorsBeyondSixteenBits) {
    build(8);
    fabric.devices[100].wide = true;
    port(9).errors = 70000;
    EXPECT_EQ(read(2), "");
    port(9).errors += 1000;
    EXPECT_EQ(read(), "fabric.slow leaf:9-spine1:1");
}

TEST_F(UplinkWatch, SaysNothingOfASwitchThatReboots) {
    start(8, 4);
    fabric.devices[201].off = true;
    EXPECT_EQ(read(), "");
    fabric.devices[201].off = false;
    for (int reboots = 0; reboots < 2; ++reboots) {
        for (int number = 9; number <= 16; ++number) {
            port(number).errors += 3000;
            ++port(number).falls;
        }
        EXPECT_EQ(read(), "");
    }
    EXPECT_EQ(read(4), "");
}

TEST_F(UplinkWatch, GivesASwitchTenMinutesToRebootHoweverOftenItIsRead) {
    start();
    interval = std::chrono::minutes(1);
    fabric.devices[201].off = true;
    EXPECT_EQ(read(10), "");
    EXPECT_EQ(bad(), 0U);
    EXPECT_EQ(read(), "fabric.uplinks leaf:9-spine1:1");
}

TEST_F(UplinkWatch, SaysNothingOfTheErrorsOfLinksThatTrainedAfterAPowerCut) {
    start();
    now += std::chrono::minutes(30);
    for (int number = 9; number <= 16; ++number) port(number).errors = 3000;
    EXPECT_EQ(read(4), "");
}

TEST_F(UplinkWatch, GivesOneFindingForASpineThatStaysDownAndOneForALeafThatIsCutOff) {
    start(8, 4);
    fabric.devices[201].off = true;
    EXPECT_EQ(read(4), "fabric.uplinks leaf:9-spine1:1");
    EXPECT_EQ(last.topic, "switch 0x00000000000000c9");
    fabric.devices[201].off = false;
    read();
    for (int number = 9; number <= 16; ++number) port(number).down = true;
    EXPECT_EQ(read(4), "fabric.uplinks leaf:9-spine1:1");
    EXPECT_THAT(last.finding.observed, testing::StartsWith("8 uplinks of leaf"));
}

TEST_F(UplinkWatch, TakesNoHostRouterOrAggregationNodeForAnUplink) {
    build(8);
    fabric.join({100, 17}, {60, 1});
    fabric.devices[2].type = 3;
    read(2);
    port(2).down = port(3).down = port(17).down = port(4).narrow = true;
    now += std::chrono::hours(24);
    EXPECT_EQ(read(3), "");
    EXPECT_EQ(leaf.uplinks.size(), 8U);
}

TEST_F(UplinkWatch, BacksOffFromSpinesThatGetAKeyAndStillSeesTheirLinksDie) {
    start();
    for (unsigned spine = 202; spine <= 208; ++spine) fabric.devices[spine].locked = true;
    EXPECT_EQ(read(3), "");
    EXPECT_EQ(read(8), "");
    EXPECT_EQ(fabric.lost, 0U);
    port(12).down = true;
    EXPECT_EQ(read(2), "fabric.uplinks leaf:12-spine4:1");
}

TEST_F(UplinkWatch, AsksSpinesThatWereAlwaysLockedOnceADay) {
    build(8);
    for (unsigned spine = 201; spine <= 208; ++spine) fabric.devices[spine].locked = true;
    EXPECT_EQ(read(96), "");
    EXPECT_EQ(fabric.lost, 2U * 8);
}

TEST_F(UplinkWatch, CoversASwitchOf129Ports) {
    start(64);
    EXPECT_EQ(leaf.uplinks.size(), 64U);
    port(65).down = port(128).narrow = true;
    EXPECT_EQ(read(2), "fabric.uplinks leaf:65-spine1:1, fabric.slow leaf:128-spine64:1");
}

TEST_F(UplinkWatch, SendsTheStatedNumberOfPackets) {
    start(20);
    read(4);
    EXPECT_EQ(fabric.sent, 4U * (2 + 1 + 5 * 20));
    read(96);
    EXPECT_LE(fabric.sent / 24, 420U);
}

TEST_F(UplinkWatch, TheFirstHostIsTheOneOnTheLowestPortThatIsUp) {
    build(8);
    port(1).down = true;
    EXPECT_TRUE(is_first_host(*fabric.agent_of(2)));
    EXPECT_FALSE(is_first_host(*fabric.agent_of(3)));
}

}  // namespace
}  // namespace ibcheck::mad
