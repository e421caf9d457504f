#include "node/metrics.hpp"

#include <gmock/gmock.h>

#include "ibcheck/base/json.hpp"
#include "ibcheck/config/config.hpp"
#include "ibcheck/judge/counter_history.hpp"
#include "ibcheck/judge/drain_life.hpp"
#include "ibcheck/judge/ports.hpp"
#include "node/port_metrics.hpp"
#include "node/update.hpp"

namespace ibcheck::node {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::Not;

const char* const on_leaf = R"(port="hca0:1",switch="leaf1",switch_port="3")";

Port port_at(int slot) {
    const std::string number = std::to_string(slot);
    return {.adapter = {.name = "hca" + number, .pci = "0000:0" + number + ":00.0", .guid = "0x" + number},
            .state = PortState::Active,
            .rate = Rate{200, 4, "HDR"}};
}

Sample sysfs(uint64_t errors) {
    return {.source = "counters", .values = {{"symbol_error", errors}}};
}
Sample wide(uint64_t errors) {
    return {.source = "counters/64", .wide = true, .values = {{"symbol_error", errors}}};
}
Sample far(uint64_t errors, const std::string& source = "0xa:3") {
    return {.source = source, .end = End::Far, .values = {{"symbol_error", errors}}};
}

class Metrics : public testing::Test {
  protected:
    Metrics() { hear("leaf1"); }

    Port& port() { return snapshot.ports.at(0); }
    void configure(const std::string& line) { settings = config::Config::parse(line, "test")->resolve("n1"); }
    void hear(const std::string& name) {
        port().neighbour = Neighbour{.guid = "0xa", .name = name, .port = 3, .is_switch = true};
        state.fabric[port().key()].description = name;
    }

    // One check, a minute after the last. The state goes through its stored form.
    void check(const Findings& findings = {}, bool forget = false) {
        snapshot.uptime = snapshot.uptime.value_or(0s) + 1min;
        if (forget) state.known_ports.clear();
        judge::select_ports(snapshot.ports, settings);
        judge::Judgement judgement{.history = state.history};
        judge::add_samples(judgement.history, snapshot);
        follow_ports(state, snapshot, judgement.history, settings, forget);
        const auto now = WallTime(1000s) + std::chrono::round<std::chrono::seconds>(snapshot.uptime.value_or(0s));
        state = with_judgement(state, snapshot, judgement, {}, {settings, now, true});
        Record record{.findings = findings};
        name_and_sort(record.findings, "n1");
        count_check(state, record);
        state = *from_json_text<State>(json_line(to_json(state)));
        text = metrics_text(state, record, settings, {});
    }
    void read(const std::vector<Sample>& samples) {
        port().samples = samples;
        check();
    }

    std::vector<std::string> series() const {
        std::vector<std::string> all;
        for (const std::string& line : split(text, "\n")) {
            if (starts_with(line, "ibcheck_port_")) all.push_back(line.substr(0, line.rfind(' ')));
        }
        std::sort(all.begin(), all.end());
        return all;
    }
    std::string value(const std::string& metric, const std::string& labels = on_leaf) const {
        const std::string start = "ibcheck_port_" + metric + "{" + labels + "} ";
        for (const std::string& line : split(text, "\n")) {
            if (starts_with(line, start)) return line.substr(start.size());
        }
        return "absent";
    }
    std::string errors(const std::string& end) const {
        return value("errors_total", on_leaf + (",end=\"" + end) + R"(",counter="symbol_error")");
    }
    std::string found(const std::string& name, const std::string& labels = on_leaf) const {
        return value("findings_total", labels + ",code=\"" + name + "\"");
    }

    Snapshot snapshot{.boot_id = "first", .ports = {port_at(0)}};
    config::Settings settings;
    State state{.node = "n1"};
    std::string text;
};

TEST_F(Metrics, APortHasAsManySeriesAsTheManualSays) {
    check();
    EXPECT_EQ(value("active"), "1");
    EXPECT_EQ(value("rate_bytes_per_second"), "25000000000");
    EXPECT_EQ(series().size(), 41U);
    configure("ManagementPackets=no");
    check();
    EXPECT_EQ(series().size(), 32U);
}

TEST_F(Metrics, ARoceCounterHasASeriesOnceItIsReadAndABondsLegsAddUp) {
    const std::string labels = on_leaf + std::string(R"(,end="host",counter="crc_errors")");
    const auto leg = [](const std::string& name, uint64_t errors) {
        return Sample{.source = "ethtool@" + name, .wide = true, .values = {{"crc_errors", errors}}};
    };
    read({leg("eth2", 5), leg("eth3", 50)});
    EXPECT_EQ(value("errors_total", labels), "0");
    read({leg("eth2", 6), leg("eth3", 52)});
    EXPECT_EQ(value("errors_total", labels), "3");
}

TEST_F(Metrics, TheSwitchIsTheMeasuredOneElseTheDeclaredOneElseEmpty) {
    port().neighbour.reset();
    check();
    EXPECT_EQ(value("active", R"(port="hca0:1",switch="",switch_port="")"), "1");
    configure("Ports=hca0 Switch=rack7");
    check();
    EXPECT_EQ(value("active", R"(port="hca0:1",switch="rack7",switch_port="")"), "1");
    hear("leaf1");
    check();
    EXPECT_EQ(value("active"), "1");
}

TEST_F(Metrics, ASwitchsNameStaysInsideItsLabel) {
    hear("a\"} 1\nup{b=\"\\ \xff\xed\xa0\x80\xc0\xaf \xc3\xa9");
    judge::select_ports(snapshot.ports, settings);
    follow_ports(state, snapshot, {}, settings, {});
    text = metrics_text(state, {}, settings, {});
    EXPECT_EQ(value("active", R"(port="hca0:1",switch="a\"} 1?up{b=\"\\ ?????? é",switch_port="3")"), "1");
}

TEST_F(Metrics, TheSeriesOutlastASilentSwitchAFallAndALostAdapter) {
    for (const char* config : {"", "Ports=hca0"}) {
        configure(config);
        state = {.node = "n1"};
        snapshot.ports = {port_at(0)};
        hear("leaf1");
        read({sysfs(0), far(0)});
        const std::vector<std::string> first = series();
        hear("0xa");
        state.fabric.clear();
        read({sysfs(0), far(9)});
        EXPECT_EQ(series(), first) << "the switch has not been asked its name again";
        port().neighbour.reset();
        port().state = PortState::Down;
        read({sysfs(0)});
        EXPECT_EQ(series(), first);
        EXPECT_EQ(value("active") + value("rate_bytes_per_second"), "00");
        port().state = PortState::Active;
        check();
        snapshot.ports.clear();
        snapshot.boot_id += " and another";
        check();
        check();
        EXPECT_EQ(series(), first);
        EXPECT_EQ(value("active") + value("rate_bytes_per_second") + errors("far"), "009");
    }
}

TEST_F(Metrics, APortThatCannotBeReadIsNotCalledDown) {
    check();
    port().state = PortState::Unknown;
    check();
    EXPECT_EQ(value("active"), "1");
    snapshot.ports.clear();
    snapshot.unreadable = {"hca0"};
    check();
    EXPECT_EQ(value("active"), "1");
}

TEST_F(Metrics, OnlyPortsInUseHaveSeries) {
    snapshot.ports.push_back(port_at(1));
    snapshot.ports[1].state = PortState::Down;
    check();
    EXPECT_THAT(text, Not(HasSubstr("hca1")));
    port().state = PortState::Down;
    check({}, true);
    EXPECT_THAT(text, Not(HasSubstr("hca0")));
    configure("Ports=hca1,hca2");
    check();
    EXPECT_EQ(value("active", R"(port="hca1:1",switch="",switch_port="")"), "0");
    EXPECT_EQ(value("active", R"(port="hca2:1",switch="",switch_port="")"), "0");
    configure("Ports=hca0");
    check();
    check({}, true);
    EXPECT_EQ(series().size(), 41U);
}

TEST_F(Metrics, PortsThatOnlySomePartitionsCountKeepTheirSeries) {
    snapshot.ports.push_back(port_at(1));
    configure("Ports=hca0,hca1,hca2");
    check();
    const std::vector<std::string> first = series();
    configure("Ports=hca0");
    check();
    EXPECT_EQ(series(), first);
}

TEST_F(Metrics, ANewBoardTakesThePlaceOfTheOld) {
    check();
    snapshot.ports = {port_at(1)};
    check();
    EXPECT_THAT(text, Not(HasSubstr("hca0")));
    EXPECT_EQ(series().size(), 41U);
}

TEST_F(Metrics, ALostPortWhoseNameIsTakenGoesByItsAddress) {
    snapshot.ports = {port_at(0), port_at(1)};
    check();
    snapshot.ports = {port_at(1)};
    port().adapter.name = "hca0";
    Finding missing = code::port_missing("");
    missing.port = "hca0:1";
    check({missing});
    const std::string present = R"(port="hca0:1",switch="",switch_port="")";
    const std::string lost = R"(port="0000:00:00.0/1",switch="",switch_port="")";
    EXPECT_EQ(value("active", present) + found("port.missing", present), "10");
    EXPECT_EQ(value("active", lost) + found("port.missing", lost), "01");
}

TEST_F(Metrics, ErrorsStartAtZeroAndNeverFall) {
    read({sysfs(500), far(700)});
    EXPECT_EQ(errors("host") + " " + errors("far"), "0 0");
    read({sysfs(503), far(710)});
    EXPECT_EQ(errors("host") + " " + errors("far"), "3 10");
    read({sysfs(2)});
    EXPECT_EQ(errors("host") + " " + errors("far"), "5 10") << "cleared at the host, and not read at the switch";
    EXPECT_EQ(value("far_end_read_timestamp_seconds"), "1120");
    read({sysfs(2), far(711)});
    EXPECT_EQ(errors("far"), "11");
    read({sysfs(2), far(9000, "0xa:3/64")});
    EXPECT_EQ(errors("far"), "11") << "other registers have a past of their own";
    snapshot.boot_id = "second";
    read({sysfs(40), far(9050, "0xa:3/64")});
    judge::start_afresh(state);
    read({sysfs(60)});
    read({sysfs(61)});
    EXPECT_EQ(errors("host") + " " + errors("far"), "6 11");
    EXPECT_EQ(value("far_end_read_timestamp_seconds"), "0");
}

TEST_F(Metrics, AnErrorThatBothWidthsShowCountsOnce) {
    read({sysfs(0), wide(0)});
    read({sysfs(5), wide(5)});
    read({sysfs(8)});
    EXPECT_EQ(errors("host"), "8");
    read({sysfs(9), wide(9)});
    EXPECT_EQ(errors("host"), "9");
    read({sysfs(65535)});
    read({sysfs(65535), wide(100000)});
    EXPECT_EQ(errors("host"), "100000");
}

TEST_F(Metrics, FindingsCountAtThisNodesEnd) {
    Finding ours = code::path_broken(port(), ""), theirs = ours, between_others = ours;
    ours.peer = theirs.node = between_others.node = "n2";
    theirs.peer = "n1";
    between_others.peer = "n3";
    ours.peer_port = theirs.peer_port = between_others.peer_port = "hca0:1";
    check({ours, theirs, between_others, code::ipoib_down(port(), ""), code::stack_skew("")});
    EXPECT_EQ(found("path.broken"), "2");
    EXPECT_EQ(found("other"), "1");
    EXPECT_EQ(found("port.down"), "0");
}

}  // namespace
}  // namespace ibcheck::node
