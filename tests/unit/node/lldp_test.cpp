// The switch of a RoCE port, from lldpd's table to findings, reasons, leaves and metrics.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include "fakes/fake_cluster.hpp"
#include "fakes/fake_node.hpp"
#include "ibcheck/node/signs.hpp"
#include "ibcheck/observe/mad/survey.hpp"
#include "ibcheck/repair/health.hpp"
#include "ibcheck/repair/resume.hpp"
#include "ibcheck/slurm/notes.hpp"

namespace ibcheck::node {
namespace {

using testing::HasSubstr;

constexpr const char* table_file = "etc/ibcheck/lldp.json";

// One neighbour, as `lldpctl -f json0` of lldpd 1.0.16 printed it.
struct Heard {
    std::string netdev = "eth1", name = "leaf1", chassis = "02:00:00:00:01:0c";
    std::string port_type = "ifname", port = "swp12", description = "to n1: rail 2";
    std::vector<std::string> roles{"Router"};

    std::string json() const {
        return fmt::format(
            R"({{"name": "{}", "via": "LLDP", "rid": "1", "age": "0 day, 00:00:03", "chassis": [{{
              "id": [{{"type": "mac", "value": "{}"}}], "name": [{{"value": "{}"}}],
              "descr": [{{"value": "Debian GNU/Linux 12 bookworm"}}], "mgmt-ip": [{{"value": "fe80::ff:fe00:10c"}}],
              "mgmt-iface": [{{"value": "2"}}],
              "capability": [{{"type": "Bridge", "enabled": {}}}, {{"type": "Router", "enabled": {}}},
                             {{"type": "Wlan", "enabled": false}}, {{"type": "Station", "enabled": {}}}]}}],
              "port": [{{"id": [{{"type": "{}", "value": "{}"}}], "descr": [{{"value": "{}"}}],
                         "ttl": [{{"value": "4"}}]}}]}})",
            netdev, chassis, name, contains(roles, "Bridge"), contains(roles, "Router"), contains(roles, "Station"),
            port_type, port, description);
    }
};

std::string lldp_table(const std::vector<Heard>& all) {
    std::vector<std::string> entries;
    for (const Heard& one : all) entries.push_back(one.json());
    return all.empty() ? R"({"lldp": [{}]})" : R"({"lldp": [{"interface": [)" + join(entries, ",") + "]}]}";
}

FakeNode with_table(const std::string& table) {
    FakeNode node;
    node.card("mlx5_0", FakeNode::ethernet).port("mlx5_0", {{"gid_attrs/ndevs/0", "eth1"}});
    return node.put(table_file, table);
}

FakeNode bonded(const std::vector<Heard>& all) {
    return with_table(lldp_table(all))
        .port("mlx5_0", {{"gid_attrs/ndevs/0", "bond0"}})
        .put("sys/class/net/bond0/bonding/slaves", "eth1 eth2");
}

Port port_in(const FakeNode& node) {
    return node.inspect("Ports=mlx5_0").ports().at(0);
}

std::string cabled_to(const std::vector<Heard>& all) {
    return Cable::of(port_in(with_table(lldp_table(all)))).far_end();
}

TEST(Lldp, APortHasTheNameThatIsWrittenOnTheSwitch) {
    EXPECT_EQ(cabled_to({{}}), "leaf1:swp12");
    EXPECT_EQ(cabled_to({{.port_type = "local", .port = "Eth1/1"}}), "leaf1:Eth1/1");
    EXPECT_EQ(cabled_to({{.port_type = "local", .port = "523", .description = "et-0/0/1:2"}}), "leaf1:et-0/0/1:2");
    EXPECT_EQ(cabled_to({{.port_type = "mac", .port = "02:00:00:00:09:00", .description = "swp3"}}), "leaf1:swp3");
    EXPECT_EQ(cabled_to({{.name = "", .port_type = "mac", .port = "02:00:00:00:09:00", .description = ""}}),
              "02-00-00-00-01-0c:02-00-00-00-09-00");
}

TEST(Lldp, OnlyOneNeighbourThatIsASwitchCounts) {
    EXPECT_EQ(cabled_to({{.roles = {"Bridge"}}}), "leaf1:swp12");
    EXPECT_EQ(cabled_to({{.roles = {"Station"}}}), "");
    EXPECT_EQ(cabled_to({{.roles = {"Bridge", "Station"}}}), "");
    EXPECT_EQ(cabled_to({{.netdev = "eth0"}}), "");
    EXPECT_EQ(cabled_to({{}, {.name = "leaf2"}}), "");
    EXPECT_EQ(cabled_to({{.roles = {"Station"}}, {}, {}}), "");
    for (const char* table : {"", "[]", "{", R"({"lldp": 3})", R"({"lldp": [{"interface": [7, {"name": []}]}]})",
                              R"({"lldp": [{"interface": [{"name": "eth1", "chassis": [{"capability": [1]}]}]}]})"})
        EXPECT_FALSE(port_in(with_table(table)).neighbour) << table;
}

TEST(Lldp, ABondSharesItsLeafOnlyWithPortsOnTheSameSwitches) {
    const Heard first, second{.netdev = "eth2", .name = "leaf2", .chassis = "02:00:00:00:02:03", .port = "swp3"};
    const auto far = [](const FakeNode& node) { return port_in(node).neighbour.value(); };
    EXPECT_EQ(Cable::of(port_in(bonded({first, second}))).far_end(), "leaf1+leaf2:swp12+swp3");
    const Neighbour both = far(bonded({first, second})), alone = far(with_table(lldp_table({first})));
    EXPECT_EQ(both.leaf(), far(bonded({{.netdev = "eth2"}, {.name = "leaf2", .chassis = second.chassis}})).leaf());
    EXPECT_NE(both.leaf(), alone.leaf());
    EXPECT_EQ(far(bonded({first, {.netdev = "eth2", .port = "swp13"}})).leaf(), alone.leaf());
    EXPECT_NE(far(with_table(lldp_table({{.name = "a clone"}}))).leaf(), alone.leaf());
    EXPECT_FALSE(port_in(bonded({first})).neighbour) << "the other leg may go anywhere";
    EXPECT_FALSE(both.doubtful);
    EXPECT_TRUE(far(bonded({first, second}).put("sys/class/net/eth2/operstate", "down")).doubtful);
}

TEST(Lldp, AnEarlierCaptureNamesTheSwitchOfADeadCable) {
    const FakeNode before = with_table(lldp_table({{}}));
    const FakeNode now = before.later(1).port("mlx5_0", FakeNode::fallen).put(table_file, lldp_table({}));
    EXPECT_THAT(now.inspect("Ports=mlx5_0", &before).findings.at(0).line(), HasSubstr("mlx5_0:1 <-> leaf1:swp12: "));
}

TEST(Lldp, AReasonReadsBackWhateverTheSwitchSays) {
    const std::string hostile = R"(a: b <-> \u001B[2J\n, job 7 : Not responding)" + std::string(300, 'x');
    for (const Heard& heard : {Heard(), Heard{.port = "Ethernet 1/1"}, Heard{.name = hostile, .port = hostile}}) {
        const Finding finding = code::port_down(port_in(with_table(lldp_table({heard}))), "DOWN");
        slurm::NodeStatus node;
        node.reason = slurm::drain_reason({.job = 42, .finding = finding});
        const Evidence read = slurm::evidence_of(node);
        EXPECT_EQ(read.job, 42U);
        EXPECT_EQ(read.finding.observed, "DOWN");
        EXPECT_EQ(read.finding.cable.switch_name, finding.cable.switch_name);
        EXPECT_NE(read.finding.cable.switch_port_name, "");
        EXPECT_EQ(slurm::drain_reason(read), node.reason);
        EXPECT_EQ(finding.cable.far_end(), printable(finding.cable.far_end()));
        EXPECT_LE(finding.cable.far_end().size(), 129U);
    }
}

TEST(Lldp, ALongFarEndLeavesTheCommentReadable) {
    Finding finding = code::port_down("DOWN");
    finding.cable.switch_guid = finding.cable.switch_port_name = std::string(900, '"');
    EXPECT_TRUE(slurm::parse_node_comment(slurm::node_comment({.finding = finding})));
}

TEST(Lldp, ARocePortIsNeverTakenForInfiniBand) {
    std::vector<Port> ports{{.link_layer = LinkLayer::Ethernet, .state = PortState::Down, .checked = true}};
    EXPECT_THAT(mad::open_agent(ports[0]).error().message, HasSubstr("not InfiniBand"));
    mad::recall_fabric(ports, {{ports[0].key(), {.neighbour_guid = "0xa"}}});
    EXPECT_FALSE(ports[0].neighbour) << "that was before the card was switched to Ethernet";
}

class LldpOnANode : public testing::Test {
  protected:
    LldpOnANode() {
        cluster.configure("Ports=mlx5_0 MetricsFile=" + scratch / "metrics");
        for (const auto& [file, text] : Files{{"link_layer", "Ethernet"},
                                              {"gids/0", "0000:0000:0000:0000:0000:ffff:c000:0201"},
                                              {"gid_attrs/types/0", "RoCE v2"},
                                              {"gid_attrs/ndevs/0", "eth1"}})
            cluster.set_port("n1", file, text);
        set_link("up", 1);
        hear({{}});
    }

    void put(const std::string& path, const std::string& text) {
        const std::string full = cluster.machine("n1").tree().full(path);
        ASSERT_TRUE(make_folders(full.substr(0, full.rfind('/'))) && replace_file(full, text));
    }
    void hear(const std::vector<Heard>& all) { put(table_file, lldp_table(all)); }
    void set_link(const std::string& state, int ups) {
        cluster.set_port("n1", "state", state == "up" ? "4: ACTIVE" : "1: DOWN");
        put("sys/class/net/eth1/operstate", state);
        put("sys/class/net/eth1/carrier_up_count", std::to_string(ups));
    }
    Record health() { return *cluster.ask("n1", rpc::Request::of(repair::HealthRequest())); }
    // The far end that a job's check shows, and the leaf that its proofs may use.
    std::string seen_by_job() {
        Machine& machine = cluster.machine("n1");
        const CheckContext context(machine, load_site(machine, {}), "n1");
        CheckResult checked = check_node(context, {.kind = CheckKind::JobEnd, .job = 42});
        checked.endpoints["mlx5_0:1"].endpoint = std::make_shared<verbs::Endpoint>();
        return Cable::of(checked.ports().at(0)).far_end() + "|" + node_info_of(context, checked).ports.at(0).leaf;
    }
    std::string metrics() const { return read_file(scratch / "metrics", 1U << 20U).value_or(""); }

    const std::string on_leaf1 = "leaf1:swp12|02:00:00:00:01:0c leaf1";
    Scratch scratch;
    FakeCluster cluster{1};
};

TEST_F(LldpOnANode, AJobOnlyRecallsWhatTheHealthCheckHeard) {
    EXPECT_EQ(seen_by_job(), "|");
    health();
    EXPECT_EQ(seen_by_job(), on_leaf1);
    EXPECT_THAT(metrics(), HasSubstr(R"(switch="leaf1",switch_port="swp12")"));
    hear({{.name = "renamed"}});
    health();
    EXPECT_THAT(metrics(), HasSubstr(R"(switch="renamed",switch_port="swp12")"));
}

TEST_F(LldpOnANode, ANewAgentAsksUntilTheSwitchHasHadTimeToSpeak) {
    hear({});
    cluster.reboot("n1", true);
    cluster.settle();
    hear({{}});
    for (const int seconds : {30, 300}) {
        cluster.pass_time(Seconds(seconds));
        cluster.agent("n1").refresh();
        cluster.settle();
        EXPECT_EQ(seen_by_job(), on_leaf1);
        hear({{.name = "leaf2"}});
    }
}

TEST_F(LldpOnANode, TheSwitchOutlastsItsCable) {
    health();
    hear({});
    cluster.pass_time(Seconds(7200));
    health();
    EXPECT_EQ(seen_by_job(), on_leaf1) << "the cable drops everything, and the link stays up";
    cluster.configure("Ports=mlx5_0 Timeout=3");
    set_link("down", 2);
    health();
    cluster.pass_time(Seconds(7200));
    health();
    EXPECT_THAT(cluster.slurm.all["n1"].reason, HasSubstr("port.down mlx5_0:1 <-> leaf1:swp12: "));
}

TEST_F(LldpOnANode, NoProofRestsOnASwitchAfterTheCableMayHaveMoved) {
    health();
    hear({});
    set_link("up", 2);
    EXPECT_EQ(seen_by_job(), "leaf1:swp12|");
    cluster.pass_time(Seconds(700));
    health();
    EXPECT_EQ(seen_by_job(), "|");
    EXPECT_THAT(metrics(), HasSubstr(R"(switch="",switch_port="")"));

    hear({{}});
    (void)cluster.ask("n1", rpc::Request::of(repair::ResumeRequest()));
    EXPECT_EQ(seen_by_job(), on_leaf1);
    hear({});
    cluster.reboot("n1", false);
    cluster.settle();
    EXPECT_EQ(seen_by_job(), "leaf1:swp12|");
    hear({{.roles = {"Station"}}});
    health();
    EXPECT_EQ(seen_by_job(), "|");
}

}  // namespace
}  // namespace ibcheck::node
