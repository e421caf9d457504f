// What each configuration key means. The keys are a contract: add to them, and never rename one.
// ibcheck.conf(5) is made from the table, in its order.
#include "keys.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "ports_line.hpp"

namespace ibcheck::config {
namespace {

using Text = const std::string&;
using Line = const Config::Statement&;

template <class Enum>
Status choose(Enum& setting, Text value) {
    const std::optional<Enum> found = from_name<Enum>(value);
    const auto all = names(Enum{});
    if (!found) return Error{"expected " + list_of({all.begin(), all.end()}, "or")};
    setting = *found;
    return {};
}

Status yes_or_no(bool& setting, Text value) {
    const auto among = [&](std::initializer_list<const char*> words) {
        return any_in(words, [&](const char* word) { return same_word(value, word); });
    };
    setting = among({"yes", "true", "on", "1"});
    return setting || among({"no", "false", "off", "0"}) ? Status{} : Error{"expected yes or no"};
}

Status whole(unsigned& setting, Text value, uint64_t most) {
    const std::optional<uint64_t> number = parse_unsigned(value);
    if (!number || *number > most) return Error{fmt::format("expected a whole number from 0 to {}", most)};
    setting = static_cast<unsigned>(*number);
    return {};
}

Status seconds(Seconds& setting, Text value, double most) {
    const std::optional<double> number = parse_decimal(value);
    if (!number || *number < 1 || *number > most) return Error{fmt::format("expected seconds, from 1 to {:g}", most)};
    setting = Seconds(*number);
    return {};
}

Status interval(Seconds& setting, Text value, unsigned most) {
    setting = Seconds(0);
    if (parse_decimal(value) == 0.0 || seconds(setting, value, most)) return {};
    return Error{fmt::format("expected seconds, from 1 to {}, or 0 for never", most)};
}

Status path(std::string& setting, Text value) {
    if (!starts_with(value, "/")) return Error{"expected a path that starts with /"};
    setting = value;
    return {};
}

Status max_drained(Settings& settings, Text value, Line) {
    const bool percent = ends_with(value, "%");
    const std::optional<double> amount = parse_decimal(value.substr(0, value.size() - (percent ? 1 : 0)));
    if (!amount || *amount > (percent ? 100 : 1e6) || (!percent && !parse_unsigned(value)))
        return Error{"expected a number of nodes, or a percentage such as 10%"};
    settings.max_drained = {*amount, percent};
    return {};
}

Status link_layers(Settings& settings, Text value, Line) {
    settings.link_layers.clear();
    for (const std::string& word : split(value, ", "))
        settings.link_layers.push_back(from_name<LinkLayer>(word).value_or(LinkLayer::Other));
    if (settings.link_layers.empty() || settings.counts(LinkLayer::Other))
        return Error{"expected InfiniBand, Ethernet, or both with a comma between"};
    return {};
}

// Only root can listen below 1024, so no user can stand in an agent's way.
Status port_range(Settings& settings, Text value, Line) {
    const size_t dash = value.find('-');
    const auto first = parse_unsigned(value.substr(0, dash));
    const auto last = dash == std::string::npos ? first : parse_unsigned(value.substr(dash + 1));
    if (!first || !last || *first == 0 || *first > *last || *last > 1023)
        return Error{"expected TCP ports below 1024, such as 960-991"};
    settings.port_range = {static_cast<unsigned>(*first), static_cast<unsigned>(*last)};
    return settings.port_range.usable().empty() ? Error{"988 is Lustre's port; choose another"} : Status{};
}

Status rate(Settings& settings, Text value, Line line) {
    const std::optional<double> gbps = parse_decimal(value);
    if (!gbps || *gbps > 100'000) return Error{"expected a number of Gb/s, such as 200"};
    if (find_assignment(line, "Fabric") == nullptr) settings.rate = *gbps > 0 ? gbps : std::nullopt;
    return {};
}

Status expected(std::vector<Expected>& setting, Text value) {
    setting.clear();
    if (same_word(value, "any")) return {};
    for (const std::string& item : split(value, ", ")) {
        const size_t colon = item.find(':');
        const Expected one{colon == std::string::npos ? "" : item.substr(0, colon), item.substr(colon + 1)};
        if (one.version.empty() || colon == 0 || one.version.find_first_of(":*?<>=") != std::string::npos)
            return Error{"expected versions, each of which may follow a model, such as MT4129:28.39.1002"};
        setting.push_back(one);
    }
    return {};
}

Status ipoib(Settings& settings, Text value, Line) {
    if (bool wanted = false; yes_or_no(wanted, value)) {
        wanted ? settings.ipoib.reset() : void(settings.ipoib.emplace());
        return {};
    }
    const Result<HostList> list = HostList::parse(value);
    if (!list) return list.error();
    if (list->size() > max_ports || value.find_first_of("/*?") != std::string::npos)
        return Error{"expected interfaces such as ib[0-1], or no"};
    settings.ipoib = list->expand();
    return {};
}

Status link_tool(Settings& settings, Text value, Line) {
    settings.link_tool = "";
    return same_word(value, "none") || path(*settings.link_tool, value)
               ? Status{}
               : Error{"expected none, or a path that starts with /"};
}

std::optional<CounterRule> counter_of(Line line) {
    for (const CounterRule& rule : all_counter_rules()) {
        if (same_word(rule.name, find_assignment(line, "Counter")->value)) return rule;
    }
    return std::nullopt;
}

Status counter(Settings&, Text value, Line line) {
    if (!counter_of(line)) {
        std::vector<std::string> known;
        for (const CounterRule& rule : all_counter_rules()) known.emplace_back(rule.name);
        return Error{fmt::format("no such counter is judged; did you mean {}?", nearest(value, known))};
    }
    const bool bare = find_assignment(line, "Warn") == nullptr && find_assignment(line, "Fault") == nullptr;
    return bare ? Error{"expected Warn= or Fault= on the same line"} : Status{};
}

Status limit(Settings& settings, Text value, Line line, std::optional<uint64_t> Limits::*which) {
    const std::optional<uint64_t> number = parse_unsigned(value);
    if (number.value_or(0) == 0 && !same_word(value, "never")) return Error{"expected a number from 1 up, or never"};
    const std::optional<CounterRule> rule = counter_of(line);
    if (rule && !rule->advice.empty() && which == &Limits::fault && number)
        return Error{fmt::format("{} can only warn, since a healthy node's can rise too", rule->name)};
    if (rule) settings.counter_limits.try_emplace(std::string(rule->name), rule->limits).first->second.*which = number;
    return {};
}

Status finding(Settings&, Text value, Line line) {
    if (find_code(value) == nullptr) {
        std::vector<std::string> known;
        for (const Code* one : all_codes()) known.emplace_back(one->name);
        return Error{fmt::format("no such finding; did you mean {}?", nearest(value, known))};
    }
    return find_assignment(line, "Severity") == nullptr ? Error{"expected Severity= on the same line"} : Status{};
}

Status severity(Settings& settings, Text value, Line line) {
    const Severity wanted = from_name<Severity>(value).value_or(Severity::Unknown);
    if (wanted == Severity::Unknown) return Error{"expected info, warn or fault"};
    const Code* kind = find_code(find_assignment(line, "Finding")->value);
    if (kind == nullptr) return {};
    if (kind->ceiling == Severity::Unknown) return Error{fmt::format("the severity of {} is fixed", kind->name)};
    if (wanted > kind->ceiling) return Error{fmt::format("{} proves no fault; expected info or warn", kind->name)};
    settings.severities[std::string(kind->name)] = wanted;
    return {};
}

// For keys that are read where another one is applied.
Status nothing(Settings&, Text, Line) {
    return {};
}

constexpr std::array<Key, 40> keys{{
    {"NodeName", "list", nullptr, nullptr, nothing, "Limits the line to a host list, by Slurm's names."},
    {"PartitionName", "list", nullptr, nullptr, nothing,
     "Limits the line to jobs in these partitions. `check` and `health` belong to no job, and use such a line only to "
     "test a node that a job of that partition has had drained."},
    {"Mode", "observe|drain|enforce", "enforce", nullptr, [](Settings& s, Text v, Line) { return choose(s.mode, v); },
     "`observe` only records what would be done, `drain` also drains nodes, and `enforce` also stops jobs."},
    {"Level", "off|local|pairs|full", "pairs", nullptr, [](Settings& s, Text v, Line) { return choose(s.level, v); },
     "How much is tested before a job. At `local`, each node checks its ports, its RDMA stack and a loopback. `pairs` "
     "adds traffic between each port and two partners. `full` adds two more partners, a burst of connections, latency "
     "and line rate. `off` also turns off the epilog and the health check."},
    {"AllowOff", "yes|no", "no", nullptr, [](Settings& s, Text v, Line) { return yes_or_no(s.allow_off, v); },
     "Whether a user may lower the level with `--ib-check`. The epilog runs regardless."},
    {"Timeout", "seconds", "15", nullptr, [](Settings& s, Text v, Line) { return seconds(s.timeout, v, 600); },
     "The time limit for a whole check. Under 15, there may be no time to confirm a failed pair."},
    {"MaxDrained", "n|n%", "10%", nullptr, max_drained,
     "The most nodes that ibcheck may have drained at one time. A percentage above 0 allows at least 2."},
    {"MaxRequeues", "n", "2", nullptr, [](Settings& s, Text v, Line) { return whole(s.max_requeues, v, 100); },
     "Once ibcheck has requeued a job this many times, it lets the job start, with a warning."},
    {"AutoResume", "yes|no", "yes", nullptr, [](Settings& s, Text v, Line) { return yes_or_no(s.auto_resume, v); },
     "Whether the health check returns a node whose repair is proven."},
    {"QuietTime", "seconds", "600", nullptr, [](Settings& s, Text v, Line) { return seconds(s.quiet_time, v, 86400); },
     "How long a node must go without a fault or a flap before the health check returns it, and how long a fault that "
     "its neighbours share must last before it is drained."},
    {"HealthInterval", "seconds", "300", nullptr,
     [](Settings& s, Text v, Line) { return interval(s.health_interval, v, 86400); },
     "How often the agent runs the health check, or 0 for never. The runs are spread over the nodes. The watch "
     "over uplinks is a part of that check."},
    {"LineRateInterval", "seconds", "86400", nullptr,
     [](Settings& s, Text v, Line) { return interval(s.line_rate_interval, v, 30 * 86400); },
     "How often an idle node measures the line rate of its ports with idle neighbours on their leaves. With 0 it never "
     "does, and is no other node's partner."},
    {"LinkLayers", "list", nullptr, nullptr, link_layers,
     "The link layers whose ports are checked: `InfiniBand`, `Ethernet` for RoCE, or both. Without it, a node checks "
     "its InfiniBand ports, and if none of those is in use, its ACTIVE Ethernet ports that have an IP address."},
    {"Ports", "list", nullptr, nullptr, apply_ports,
     "The ports to check, such as `mlx5_[0,3-6]:1`, each of which must be ACTIVE. A name with no number means port 1. "
     "There are no wildcards."},
    {"Fabric", "name", nullptr, "Ports", nothing,
     "A name for the fabric that these ports are on. All ports with the same name should reach each other."},
    {"Switch", "name", nullptr, "Ports", nothing,
     "The switch that these ports are cabled to. It is a hint where management packets cannot tell."},
    {"PortRate", "Gb/s", nullptr, "Ports", apply_port_rate, "Like `Rate`, but for these ports alone."},
    {"TrafficClass", "0-255", "0", "Ports", apply_traffic_class,
     "The traffic class of the test's packets, as in the GRH."},
    {"ServiceLevel", "0-15", "0", "Ports", apply_service_level, "The service level of the test's packets."},
    {"PKey", "0xNNNN", nullptr, "Ports", apply_pkey,
     "The InfiniBand partition to test in. Without it, the test uses the one that most ports have first among those of "
     "which they are full members. ibcheck stops reading a P_Key table at four empty entries in a row, once it has "
     "found such a partition."},
    {"Subnet", "address/bits", nullptr, "Ports", apply_subnet, "The IP subnet of the RoCE address to use."},
    {"MinPorts", "n", "0", nullptr, [](Settings& s, Text v, Line) { return whole(s.min_ports, v, max_ports); },
     "The minimum number of active ports."},
    {"Rate", "Gb/s", nullptr, nullptr, rate,
     "The minimum rate of each port. Without it, a port's rate is compared with the best that it has had, with the "
     "node's other ports of the same model, and with what both ends of its cable enable. A RoCE port that has never "
     "had this rate only warns, unless `LinkLayers` or `Ports` names it."},
    {"Firmware", "[model:]version,...", "any", nullptr,
     [](Settings& s, Text v, Line) { return expected(s.firmware, v); },
     "The expected firmware. `28.39` matches any version that starts with those numbers. `MT4129:28.39.1002` applies "
     "to one model or board id, and there replaces the versions that name no model."},
    {"Stack", "[model:]release,...", "any", nullptr, [](Settings& s, Text v, Line) { return expected(s.stack, v); },
     "The expected OFED releases, written like `Firmware`, such as `24.10` or `inbox`."},
    {"IPoIB", "list|no", nullptr, nullptr, ipoib,
     "The IPoIB interfaces that must be up, or `no` to skip this check. Without it, they are those seen up before."},
    {"LinkTool", "path|none", nullptr, nullptr, link_tool,
     "The tool that reads bit errors and optics. Without it, mlxlink or mstlink is used where installed."},
    {"Counter", "name", nullptr, nullptr, counter,
     "An error counter from ibcheck-findings(7), whose limits `Warn` and `Fault` set."},
    {"Warn", "n|never", nullptr, "Counter",
     [](Settings& s, Text v, Line line) { return limit(s, v, line, &Limits::warn); },
     "How many errors an hour give a warning."},
    {"Fault", "n|never", nullptr, "Counter",
     [](Settings& s, Text v, Line line) { return limit(s, v, line, &Limits::fault); },
     "How many errors an hour are a fault."},
    {"Finding", "code", nullptr, nullptr, finding,
     "A finding from ibcheck-findings(7), whose severity `Severity` sets."},
    {"Severity", "info|warn|fault", nullptr, "Finding", severity, "The new severity. Only a fault drains a node."},
    {"PortRange", "first-last", "960-991", nullptr, port_range,
     "TCP ports below 1024. The agent listens on the first that is free among the first four. 988 is skipped, since "
     "Lustre listens there."},
    {"KeyFile", "path", nullptr, nullptr, [](Settings& s, Text v, Line) { return path(s.key_file, v); },
     "A key of 16 bytes to 1 MiB with which the nodes authenticate each other. It must be the same on every node, and "
     "belong to root with no access for others. Without it, Slurm's key is used under auth/slurm, and else MUNGE."},
    {"StateDir", "path", "/var/lib/ibcheck", nullptr, [](Settings& s, Text v, Line) { return path(s.state_dir, v); },
     "The folder for a node's state and records. It must be local to the node, and writable by root alone."},
    {"ManagementPackets", "yes|no", "yes", nullptr,
     [](Settings& s, Text v, Line) { return yes_or_no(s.management_packets, v); },
     "With `no`, ibcheck sends no management packets, and so cannot read the switch's end of each cable, or "
     "watch the uplinks."},
    {"NodeNameMap", "path", nullptr, nullptr, [](Settings& s, Text v, Line) { return path(s.node_name_map, v); },
     "A file that gives switch names by GUID. Without it, `ib-node-name-map` is looked for in `/etc/rdma`, "
     "`/etc/opensm` and `/etc/infiniband-diags`."},
    {"MetricsFile", "path", nullptr, nullptr, [](Settings& s, Text v, Line) { return path(s.metrics_file, v); },
     "A file for node_exporter's textfile collector, which is written after every check. ibcheck-formats(5) has the "
     "metrics."},
    {"NotifyProgram", "path", nullptr, nullptr, [](Settings& s, Text v, Line) { return path(s.notify_program, v); },
     "A program that is started as root for each drain and return, and for trouble that drains no node. It gets one "
     "line of JSON on its standard input, no arguments, and only `PATH` in its environment. No job waits for it, its "
     "output is discarded, and it is killed after 30 s."},
    // An unknown key would be a mistake, and leave a site that still has this one only observed.
    {"Launcher", "value", nullptr, nullptr, nothing, "This key has no effect. Remove it."},
}};

}  // namespace

std::vector<std::string> config_keys() {
    std::vector<std::string> all;
    for (const Key& key : keys) all.emplace_back(key.name);
    return all;
}

const Key* find_key(std::string_view name) {
    for (const Key& key : keys) {
        if (same_word(key.name, name)) return &key;
    }
    return nullptr;
}

bool has_effect(const Key& key) {
    return key.apply != nothing;
}

const Config::Assignment* find_assignment(const Config::Statement& statement, std::string_view key) {
    for (const Config::Assignment& assignment : statement) {
        if (assignment.key == key) return &assignment;
    }
    return nullptr;
}

}  // namespace ibcheck::config
