// The line rates of idle nodes, from the streams to the finding. n0 measures.
#include "ibcheck/pairtest/slow_ports.hpp"

#include <gmock/gmock.h>

#include "fakes/scripted_group.hpp"

namespace ibcheck::pairtest {
namespace {

class SlowPorts : public testing::Test {
  protected:
    SlowPorts() { place("aaa"); }

    void place(const std::string& leaves) {
        group.members.clear();
        group.add(leaves);
        for (NodeInfo& info : group.members) info.ports[0].rate = Rate{200, 4, "HDR"};
        sends = receives = std::vector<double>(leaves.size(), 190);
        group.behaviour = [this](const Pair& pair) {
            met.insert({pair.a.member, pair.b.member});
            const double gbps = std::min(sends[pair.a.member], receives[pair.b.member]);
            return ExchangeResult{ExchangeStatus::Passed, "", {2, spoils(pair) ? gbps / 2 : gbps}};
        };
    }
    PortInfo& port(size_t member) { return group.members[member].ports[0]; }

    // A letter for each day: S if the port is named, M if it is mended, ? if it has no figure, and otherwise a dot.
    std::string days(size_t count) {
        std::string told;
        met.clear();
        while (told.size() < count) {
            const auto measured = compare_own_ports(group, past);
            const auto news =
                measured.empty() ? judge::RateNews() : judge::note_line_rate(past, port(0), measured.at(0));
            if (news.slow) finding = *news.slow;
            told += measured.empty() ? '?' : news.slow ? 'S' : news.is_mended ? 'M' : '.';
        }
        return told;
    }
    std::string days_at(double gbps, size_t count) {
        sends[0] = gbps;
        return days(count);
    }

    Scripted group{""};
    std::vector<double> sends, receives;
    std::function<bool(const Pair&)> spoils = [](const Pair&) { return false; };
    std::set<size_t> met;
    PastRates past;
    Finding finding;
};

TEST_F(SlowPorts, APortIsNamedOnceOnItsSecondSlowDayAndAgainOnlyAfterItWasMended) {
    EXPECT_EQ(days(1), ".");
    EXPECT_EQ(days_at(142.5, 30), ".S" + std::string(28, '.'));
    EXPECT_EQ(finding.observed, "it sends at best 142 Gb/s on an idle node, 75% of what it once did, twice in a row");
    EXPECT_EQ(finding.expected, "about 190 Gb/s, as between its two partners");
    EXPECT_EQ(days_at(175, 2), "..") << "just over the limit";
    EXPECT_EQ(days_at(188, 2), "M.");
    receives[0] = 169;
    EXPECT_EQ(days(2), ".S");
    EXPECT_THAT(finding.observed, testing::StartsWith("it receives"));
}

TEST_F(SlowPorts, NoSettingMakesAFaultOfIt) {
    days(1);
    days_at(100, 2);
    config::Settings settings;
    settings.severities["pair.slow"] = Severity::Fault;
    Findings findings{finding};
    settings.grade(findings);
    EXPECT_EQ(findings[0].severity, Severity::Warn);
}

TEST_F(SlowPorts, SlowDaysThatAreNotInARowAndAPortJustOverTheLimitAreNotNamed) {
    for (const double gbps : {190, 100, 190, 100, 172, 172, 172}) EXPECT_EQ(days_at(gbps, 1), ".");
}

TEST_F(SlowPorts, ThePastDoesNotFollowAPortThatSinksSlowly) {
    std::string told;
    for (int gbps = 190; gbps > 150; gbps -= 5) told += days_at(gbps, 1);
    EXPECT_EQ(told, ".....S..");
}

TEST_F(SlowPorts, SlowPartnersNeitherAccuseAPortNorClearIt) {
    days(1);
    sends[1] = receives[1] = 100;
    EXPECT_EQ(days(3), "...");
    sends[2] = receives[2] = 100;
    EXPECT_EQ(days(3), "...");
    place("aaa");
    EXPECT_EQ(days_at(100, 2), ".S");
    sends = receives = {100, 100, 100};
    EXPECT_EQ(days(2), "..");
}

TEST_F(SlowPorts, APortThatWasNeverFasterIsNotNamedAndNorIsANewAdapter) {
    EXPECT_EQ(days_at(140, 3), "...");
    EXPECT_EQ(days_at(190, 1), ".");
    port(0).cable.guid = "another";
    EXPECT_EQ(days_at(140, 3), "...");
    EXPECT_EQ(days_at(100, 2), ".S");
}

TEST_F(SlowPorts, ThePastOutlivesARenamingOfTheDevice) {
    port(0).cable.pci = "0000:01:00.0";
    port(0).name = "mlx5_0:1";
    days(1);
    port(0).name = "mlx5_4:1";
    EXPECT_EQ(days_at(100, 2), ".S");
}

TEST_F(SlowPorts, ADayCountsOnlyIfTheRetestsAreSlowToo) {
    days(1);
    for (int day = 0; day < 3; ++day) {
        spoils = [left = 4](const Pair& pair) mutable { return pair.a.member == 0 && left-- > 0; };
        EXPECT_EQ(days(1), ".");
    }
}

TEST_F(SlowPorts, ItTakesStreamsBothWaysWithBothPartners) {
    sends[2] = 0;
    EXPECT_EQ(days(1), "?");
    place("aa");
    EXPECT_EQ(days(1), "?");
    EXPECT_THAT(met, testing::IsEmpty());
}

TEST_F(SlowPorts, OnlyTwoLikePortsOfItsOwnLeafArePartners) {
    place("ab-aaaaaaaaa");
    port(3).rate = Rate{100, 4, "EDR"};
    port(4).cable.model = "MT4129";
    port(5).board = "another";
    port(6).use = Use::Expected;
    port(7).unsettled = true;
    port(8).address.subnet = "198.18.1.0/24";
    EXPECT_EQ(days(1), ".");
    EXPECT_THAT(met, testing::ElementsAre(0, 9, 10));
}

TEST_F(SlowPorts, APortWhoseLeafIsUnknownOrThatNoJobUsesSendsNothing) {
    place("---");
    EXPECT_EQ(days(1), "?");
    place("aaa");
    port(0).use = Use::Unknown;
    EXPECT_EQ(days(1), "?");
    EXPECT_THAT(met, testing::IsEmpty());
}

TEST_F(SlowPorts, ADeclaredSwitchCountsUnlessAnotherIsObserved) {
    place("-ab-");
    for (NodeInfo& info : group.members) info.ports[0].declared_leaf = "leaf1";
    EXPECT_EQ(days(1), ".");
    EXPECT_THAT(met, testing::ElementsAre(0, 1, 3));
}

TEST(LineRateTurns, AreDueAfterTheIntervalWhicheverWayTheClockHasGone) {
    const WallTime then = wall_now();
    const auto is_due_after = [&](int hours) {
        return judge::is_turn_due({.last_turn = then}, Seconds(86400), then + std::chrono::hours(hours));
    };
    EXPECT_FALSE(is_due_after(23));
    EXPECT_TRUE(is_due_after(24));
    EXPECT_TRUE(is_due_after(-9000));
    EXPECT_FALSE(judge::is_turn_due({}, Seconds(0), then));
}

}  // namespace
}  // namespace ibcheck::pairtest
