#include "ibcheck/config/config.hpp"

#include <gmock/gmock.h>

#include <random>

#include "config/keys.hpp"
#include "fakes/scratch.hpp"
#include "ibcheck/slurm/conf.hpp"

namespace ibcheck::config {
namespace {

using testing::IsEmpty;

Settings resolve(const std::string& text, const std::string& node = "n1", const std::string& partition = "") {
    const Result<Config> config = Config::parse(text, "f");
    EXPECT_TRUE(config) << config.error().message << "\n" << text;
    return config ? config->resolve(node, partition) : Settings();
}

std::string mistake_in(const std::string& text) {
    const Result<Config> config = Config::parse(text, "f");
    return config ? "" : config.error().message;
}

TEST(Pasted, QuotesSpacesAndDashesAreReadAsMeant) {
    for (const char* line : {"PartitionName=\u201cdebug\u201d NodeName=n[1\u20133] Mode=\u2018drain\u2019",
                             "PartitionName=de\u200bbug\u2009NodeName=\ufeffn2\u202fMode=drain\u200e"})
        EXPECT_EQ(resolve(line, "n2", "debug").mode, Mode::Drain) << line;
    EXPECT_TRUE(contains(mistake_in("PartitionName=\x93"
                                    "debug\x94 Mode=drain"),
                         "not ASCII"));
}

TEST(Mistake, LeavesOutItsOwnLineAlone) {
    for (const std::string line : {"Mdoe=drain MinPorts=9", "MinPorts=9 Switch=\"leaf", "= MinPorts=9"}) {
        Config config;
        EXPECT_TRUE(starts_with(config.add_text("Timeout=20\n" + line + "\nRate=100\nx", "f").at(0).message, "f:2: "));
        const Settings settings = config.resolve("n1");
        EXPECT_TRUE(settings.timeout == Seconds(20) && settings.rate == 100 && settings.min_ports == 0) << line;
    }
}

const std::vector<std::vector<std::string>> every_key{
    {"Mode", "drain", "Level", "full", "Timeout", "20", "MaxDrained", "7", "MaxRequeues", "1"},
    {"AutoResume", "no", "QuietTime", "30", "AllowOff", "yes", "LinkLayers", "Ethernet,InfiniBand"},
    {"PortRange", "900-901", "StateDir", "/s", "ManagementPackets", "no", "NodeNameMap", "/m"},
    {"NodeName", "n[1-3],x", "Ports", "mlx5_[0,3-4]:2,b", "Rate", "2.5", "MinPorts", "3"},
    {"Counter", "symbol_error", "Warn", "5", "Fault", "never"},
    {"Finding", "stack.mismatch", "Severity", "warn"}};

void expect_every_key(const Settings& s) {
    EXPECT_TRUE(s.mode == Mode::Drain && s.level == Level::Full && s.timeout.count() == 20 &&
                s.max_drained.of(1000) == 7 && s.max_requeues == 1);
    EXPECT_TRUE(!s.auto_resume && s.quiet_time.count() == 30 && s.allow_off && s.link_layers.size() == 2 &&
                s.port_range.usable().size() == 2);
    EXPECT_TRUE(s.state_dir == "/s" && !s.management_packets && s.node_name_map == "/m" && s.rate == 2.5 &&
                s.min_ports == 3);
    EXPECT_EQ(join(s.port_sets.at(0).ports, " "), "mlx5_0:2 mlx5_3:2 mlx5_4:2 b:1");
    EXPECT_TRUE(s.counter_limits.at("symbol_error").warn == 5U && !s.counter_limits.at("symbol_error").fault);
    EXPECT_EQ(s.severities.at("stack.mismatch"), Severity::Warn);
}

TEST(Config, TheDefaultsInTheManPageAreTheRealOnes) {
    const auto values_of = [](const Settings& s) {
        const TrafficOptions traffic = s.traffic.empty() ? TrafficOptions() : s.traffic.begin()->second;
        return std::tuple(s.mode, s.level, s.allow_off, s.timeout, s.max_drained, s.max_requeues, s.auto_resume,
                          s.quiet_time, s.health_interval, s.line_rate_interval, s.link_layers, s.min_ports,
                          s.firmware.size(), s.stack.size(), s.port_range.first, s.port_range.last, s.state_dir,
                          s.management_packets, traffic.traffic_class, traffic.service_level);
    };
    for (const std::string& name : config_keys()) {
        const Key& key = *find_key(name);
        if (key.preset == nullptr) continue;
        const std::string line = (key.needs == nullptr ? "" : "Ports=mlx5_0 ") + name + "=" + key.preset;
        EXPECT_TRUE(values_of(resolve(line)) == values_of(Settings())) << line;
    }
}

TEST(Config, AFileAsPeopleTypeItReadsAsACleanOne) {
    std::mt19937 rng(1);
    const auto pick = [&](const std::vector<std::string>& choices) { return choices[rng() % choices.size()]; };
    for (int trial = 0; trial < 300; ++trial) {
        const std::string end = pick({"\n", "\r\n", "\r"});
        std::string text = pick({"", "\xef\xbb\xbf"});
        for (const auto& line : every_key) {
            text += pick({"", end, "# don't = \\" + end, " \t"});
            for (size_t i = 0; i < line.size(); i += 2) {
                std::string value = line[i + 1];
                if (contains(value, ",")) value.insert(value.find(',') + 1, pick({"", " ", " \\" + end + "  "}));
                const std::string quote = contains(value, " ") ? "" : pick({"", "\""});
                text +=
                    join({pick({line[i], lower(line[i])}), pick({"=", " = ", "\t=", "= "}), quote, value, quote}, "");
                if (i + 2 < line.size()) text += pick({" ", "\t", "\xc2\xa0", " \\" + end, "\\ # why" + end + " "});
            }
            text += pick({"", "  ", " # Mode=observe"}) + end;
        }
        SCOPED_TRACE(text);
        expect_every_key(resolve(text));
        if (HasFailure()) return;
    }
}

TEST(Config, AnyTextIsReadOrRefusedWithItsLine) {
    const std::vector<std::string> pieces{"Mode",   "Ports", "NodeName", "Counter", "Warn", "Finding", "Severity",
                                          "Fabric", "Rate",  "=",        "=",       "=",    " ",       " ",
                                          "\n",     "\\",    "\"",       "[",       "]",    ",",       "-",
                                          ":",      "#",     "1",        "n",       "warn", "\x1b",    "\xff"};
    std::mt19937 rng(2);
    for (int trial = 0; trial < 20000; ++trial) {
        std::string text;
        for (auto count = rng() % 12; count > 0; --count) text += pieces[rng() % pieces.size()];
        const std::string message = mistake_in(text);
        ASSERT_TRUE(message.empty() ||
                    (starts_with(message, "f:") && std::isdigit(message[2]) != 0 && message == printable(message)))
            << text;
    }
}

TEST(Config, AMistakeNamesLineAndNearestWord) {
    const std::vector<std::pair<std::string, std::string>> cases{
        {"\nMode=drain \\\n timout=3", "f:3: unknown key 'timout'; did you mean Timeout?"},
        {"Mode=on", "f:1: Mode=on: expected observe, drain or enforce"},
        {"Mode= Level=full", "f:1: Mode has no value"},
        {"Counter=symbol_errors Warn=1", "did you mean symbol_error?"},
        {"Finding=port.slw Severity=warn", "did you mean port.slow?"},
        {"Finding=pair.flaky Severity=fault", "proves no fault"},
        {"Finding=peer.absent Severity=fault", "is fixed"},
        {"Warn=3", "needs Counter="},
        {"NodeName=gpu1\n  Rate=400", "f:1: NodeName= sets nothing"},
        {"NodeName=gpu* Rate=400", "not a wildcard"},
        {"NodeName=a[0-999]b[0-1000] Rate=1", "more than a million"},
        {"NodeName=a[1-99999999999999] Rate=1", "more than a million"},
        {"PortRange=1000-2000", "below 1024"},
        {"Rate=2,5", "expected a number"},
        {"MaxDrained=101%", "percentage"},
        {std::string("\xff\xfeM\0", 4), "UTF-16"}};
    for (const auto& [text, wanted] : cases)
        EXPECT_TRUE(contains(mistake_in(text), wanted)) << text << " gave " << mistake_in(text);
}

TEST(Config, AFileThatIsTooLargeOrAbsentIsRefused) {
    const Scratch scratch;
    EXPECT_TRUE(read_config_file(scratch.put("f", std::string(1U << 20U, '\n'))));
    EXPECT_EQ(read_config_file("/dev/zero").error().message, "/dev/zero: larger than 1 MiB");
    EXPECT_FALSE(read_config_file(scratch / "absent"));
}

TEST(Config, TheLastMatchingLineWinsForEachKey) {
    const std::string text =
        "Rate=1 MinPorts=1\nNodeName=n[01-09] Rate=2\nPartitionName=debug Rate=3\nNodeName=n01 PartitionName=long "
        "Rate=4";
    EXPECT_EQ(resolve(text, "n1").rate, 1);
    EXPECT_EQ(resolve(text, "n01").rate, 2);
    EXPECT_EQ(resolve(text, "n01", "debug").rate, 3);
    EXPECT_EQ(resolve(text, "n02", "long").rate, 2);
    EXPECT_EQ(resolve(text, "n01", "long").min_ports, 1U);
}

TEST(Config, PortsLinesAddUpOnlyAcrossFabrics) {
    const Settings settings =
        resolve("Ports=old\nRate=100\nPorts=a Fabric=x\nPorts=b Fabric=y Rate=25\nPorts=c Fabric=x");
    EXPECT_TRUE(settings.set_of("old:1") == nullptr && settings.set_of("a:1") == nullptr);
    EXPECT_EQ(settings.rate_of("b:1"), 25);
    EXPECT_EQ(settings.rate_of("c:1"), 100);
}

TEST(Config, PlugstackArgumentsStandBetweenGlobalAndParticularLines) {
    Result<Config> config = Config::parse("Mode=enforce\nNodeName=n1 Mode=drain", "f");
    ASSERT_THAT(config->add_arguments({"mode=observe"}), IsEmpty());
    EXPECT_EQ(config->resolve("n1").mode, Mode::Drain);
    EXPECT_EQ(config->resolve("n2").mode, Mode::Observe);
    EXPECT_EQ(config->add_arguments({"Levl=off"}).at(0).message,
              "plugstack.conf: unknown key 'Levl'; did you mean Level?");
}

TEST(Config, PlugstackArgumentsHaveSectionsForNodesAndPartitions) {
    Result<Config> config = Config::parse("NodeName=g1 Rate=50", "f");
    ASSERT_THAT(config->add_arguments({"Mode=observe", "Rate=100", "nodename=g[1-2]", "Ports=a", "Rate=400",
                                       "NodeName=g2", "PartitionName=p", "Mode=drain", "NodeName=g2", "Ports=b"}),
                IsEmpty());
    EXPECT_EQ(config->resolve("c1").rate, 100);
    EXPECT_TRUE(config->resolve("c1").port_sets.empty());
    EXPECT_EQ(config->resolve("g1").rate, 400);
    EXPECT_EQ(config->resolve("g2").port_sets.back().ports, std::vector<std::string>{"b:1"});
    EXPECT_EQ(config->resolve("g1", "p").mode, Mode::Observe);
    EXPECT_EQ(config->resolve("g2", "q").mode, Mode::Observe);
    EXPECT_EQ(config->resolve("g2", "p").mode, Mode::Drain);
    EXPECT_TRUE(config->varies_by_node("Mode"));
    EXPECT_EQ(config->add_arguments({"Rate=400", "NodeName=g1", "PartitionName=p"}).at(0).message,
              "plugstack.conf: NodeName= sets nothing; its keys go after it");
    EXPECT_TRUE(contains(config->add_arguments({"Rate=400", "\\"}).at(0).message, "does not continue"));
}

TEST(Config, ALineAboutOneFindingOrCounterLeavesThePluginsOthersAlone) {
    Result<Config> config = Config::parse("NodeName=g1 Finding=port.slow Severity=warn", "f");
    ASSERT_THAT(
        config->add_arguments(split(
            "Finding=stack.mismatch Severity=warn Counter=symbol_error Fault=never Counter=port_rcv_errors Fault=7 "
            "NodeName=g1 Counter=link_error_recovery Fault=8 Counter=port_rcv_errors Fault=9",
            " ")),
        IsEmpty());
    const Settings g1 = config->resolve("g1");
    EXPECT_EQ(g1.severities.at("stack.mismatch"), Severity::Warn);
    EXPECT_FALSE(g1.counter_limits.at("symbol_error").fault);
    EXPECT_EQ(g1.counter_limits.at("port_rcv_errors").fault, 9U);
    EXPECT_EQ(config->resolve("c1").counter_limits.at("port_rcv_errors").fault, 7U);
}

TEST(Config, TheCapIsAShareButAtLeastTwo) {
    EXPECT_EQ(DrainCap().of(4), 2U);
    EXPECT_EQ(DrainCap().of(4096), 409U);
    EXPECT_EQ(resolve("MaxDrained=0").max_drained.of(4096), 0U);
}

TEST(HostList, CompressingExpandingAndMatchingAgree) {
    std::mt19937 rng(3);
    const auto name = [&] {
        return std::array{"n", "n0", "r1n", "gpu-00", ""}.at(rng() % 5) + std::to_string(rng() % 120) +
               (rng() % 9 == 0 ? "x" : "");
    };
    for (int trial = 0; trial < 500; ++trial) {
        std::set<std::string> names;
        for (auto count = 1 + rng() % 60; count > 0; --count) names.insert(name());
        const Result<HostList> list = HostList::parse(compress_names({names.begin(), names.end()}));
        const std::vector<std::string> expanded = list->expand();
        ASSERT_EQ(std::set<std::string>(expanded.begin(), expanded.end()), names);
        ASSERT_EQ(list->size(), names.size());
        for (int i = 0; i < 20; ++i) {
            const std::string other = name();
            ASSERT_EQ(list->contains(other), names.count(other) > 0) << other;
        }
    }
}

TEST(Config, APortsValueThatCanNameNoDeviceGetsTheRightSpelling) {
    const std::map<std::string, std::string> spellings{{"mlx5_*", "mlx5_[0-3]"},
                                                       {"mlx4_?", "mlx4_[0-3]"},
                                                       {"*", "mlx5_[0-3]"},
                                                       {"all", "mlx5_[0-3]"},
                                                       {"ALL", "mlx5_[0-3]"},
                                                       {"^mlx5_1", "mlx5_[0-3]"},
                                                       {"mlx5", "mlx5_[0-3]"},
                                                       {"mlx5_:1", "mlx5_[0-3]"},
                                                       {"mlx5_0-7", "mlx5_[0-7]"},
                                                       {"mlx5_0/1", "mlx5_0:1"},
                                                       {"mlx5_0.1", "mlx5_0:1"},
                                                       {"MLX5_2", "mlx5_2"},
                                                       {"mlx5_0,mlx5_{1..3}", "mlx5_0,"},
                                                       {"mlx5_0;mlx5_1", "mlx5_0,"},
                                                       {"1", "mlx5_[0-3]"}};
    for (const auto& [wrong, right] : spellings) {
        const std::string message = mistake_in("\nPorts=" + wrong);
        EXPECT_TRUE(starts_with(message, "f:2: ") && contains(message, "write Ports=" + right)) << wrong << message;
    }
    EXPECT_EQ(mistake_in("Ports=ibP257p0s0,mlx5_bond_0,mlx5_ib[0-7],rocep1s0f0,rail0-1,bnxt_re0,hfi1_0:1"), "");
}

TEST(Config, LustresPortIsNeverUsed) {
    EXPECT_EQ(resolve("PortRange=987-989").port_range.usable(), (std::vector<unsigned>{987, 989}));
    EXPECT_TRUE(contains(mistake_in("PortRange=988"), "Lustre"));
}

TEST(SlurmConf, PrologMayRepeatAndBeAPattern) {
    const Scratch scratch;
    const std::vector<std::string> scripts{scratch.put("d/10", ""), scratch.put("d/20", ""), scratch.put("own", "")};
    const std::string text = "Prolog=" + (scratch / "d/*") + "\nProlog=" + scripts[2] + "\n";
    EXPECT_EQ(slurm::SlurmConf::load(scratch.put("slurm.conf", text))->scripts("Prolog"), scripts);
}

TEST(SlurmConf, GivesANodesAddress) {
    const Scratch scratch;
    const Result<slurm::SlurmConf> conf = slurm::SlurmConf::load(scratch.put(
        "slurm.conf",
        "NodeName=a[8-10] NodeHostname=h[1-3] NodeAddr=192.0.2.[5-7]\nnodename=b nodehostname=hb\nNodeName=c CPUs=2\n"
        "NodeName=d NodeAddr=stale State=CLOUD\n"));
    const std::map<std::string, std::string> wanted{{"a10", "192.0.2.7"}, {"b", "hb"}, {"c", "c"}};
    EXPECT_EQ(conf->addresses_of({"a10", "b", "c", "d", "e"}), wanted);
}

TEST(SlurmConf, FollowsIncludesToTheFlagsAndThePlugin) {
    const Scratch scratch;
    scratch.put("lab.conf", "prologflags = x,\\\nnohold # not Serial\nAuthInfo=cred_expire=5,socket=/run/m\n");
    scratch.put("plugstack.conf", "# optional spank_ibcheck.so\ninclude d/*.conf\n");
    scratch.put("d/a.conf", "optional /x/spank_ibcheck.so Config=/c Mode=observe\r\n");
    const Result<slurm::SlurmConf> conf =
        slurm::SlurmConf::load(scratch.put("slurm.conf", "ClusterName=LAB\nInclude %c.conf\n"));
    EXPECT_TRUE(conf->has_flag("PrologFlags", "NoHold") && !conf->has_flag("PrologFlags", "Serial"));
    EXPECT_EQ(conf->munge_socket(), "/run/m");
    EXPECT_EQ(conf->plugin()->value().config, "/c");
    EXPECT_EQ(conf->plugin()->value().arguments, std::vector<std::string>{"Mode=observe"});
    EXPECT_FALSE(slurm::SlurmConf::load(scratch.put("loop.conf", "include loop.conf")));
}

TEST(PortsLine, RatesAndTrafficAreForItsPortsAndAddUp) {
    const std::string text =
        "Ports=a,b,c Rate=100\nPorts=a,b PortRate=400 TrafficClass=106 ServiceLevel=0x3\n"
        "Ports=b,d Subnet=198.51.100.0/24 PKey=0X8012\nNodeName=n2 Ports=a\n";
    const Settings settings = resolve(text);
    for (const auto& [port, gbps] :
         {std::pair("a:1", 400), std::pair("b:1", 400), std::pair("c:1", 100), std::pair("d:1", 100)}) {
        EXPECT_NE(settings.set_of(port), nullptr) << port;
        EXPECT_EQ(settings.rate_of(port), gbps) << port;
    }
    const TrafficOptions& both = settings.traffic.at("b:1");
    EXPECT_EQ(std::tie(both.traffic_class, both.service_level, both.pkey, both.subnet),
              std::tuple(106U, 3U, 0x12U, "198.51.100.0/24"));
    const Settings other = resolve(text, "n2");
    EXPECT_EQ(other.set_of("b:1"), nullptr);
    EXPECT_EQ(other.rate_of("a:1"), 100);
    EXPECT_EQ(other.traffic.at("a:1").traffic_class, 106U);
    EXPECT_EQ(resolve("Ports=a Rate=400\nPorts=b Rate=100").set_of("a:1"), nullptr) << "as in the first release";
}

TEST(PortsLine, AMistakeNamesWhatIsExpected) {
    for (const char* line : {"Ports=a TrafficClass=256", "Ports=a ServiceLevel=16", "Ports=a PKey=8001",
                             "Ports=a PKey=0x8000", "Ports=a PKey=0x18001", "Ports=a Subnet=198.51.100.0",
                             "Ports=a Subnet=198.51.100.0/33", "Ports=a Subnet=eth0/24", "Ports=a PortRate=400G",
                             "Firmware=MT4129:", "Firmware=28.*", "Stack=:5.8", "IPoIB=ib*", "LinkTool=mlxlink"})
        EXPECT_NE(mistake_in(line).find(": expected "), std::string::npos) << line;
    EXPECT_NE(mistake_in("PKey=0x8001").find("needs Ports="), std::string::npos);
    EXPECT_EQ(mistake_in("Ports=a Subnet=2001:db8::/32 LinkTool=none IPoIB=yes"), "");
}

TEST(Switches, AddUpOverLinesAndOutliveALaterPortsLine) {
    const Settings settings = Config::parse(
                                  "Ports=mlx5_[0-1] Fabric=f\nNodeName=n1 Ports=mlx5_0 Switch=a\n"
                                  "NodeName=n1 Ports=mlx5_[1-2] Switch=b\n",
                                  "test")
                                  ->resolve("n1");
    EXPECT_EQ(settings.switches,
              (std::map<std::string, std::string>{{"mlx5_0:1", "a"}, {"mlx5_1:1", "b"}, {"mlx5_2:1", "b"}}));
    EXPECT_EQ(settings.set_of("mlx5_1:1")->fabric, "f");
    EXPECT_EQ(settings.set_of("mlx5_2:1")->fabric, "");
    EXPECT_EQ(Config::parse("Ports=mlx5_0 Switch=a\nPorts=mlx5_[0-1]", "test")->resolve("n1").switches.size(), 1U);
    EXPECT_FALSE(Config::parse("Switch=a", "test"));
}

}  // namespace
}  // namespace ibcheck::config
