// What each configuration key means. The keys are a contract: add to them, and never rename one.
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

Status health_interval(Settings& settings, Text value, Line) {
    settings.health_interval = Seconds(0);
    if (parse_decimal(value) == 0.0 || seconds(settings.health_interval, value, 86400)) return {};
    return Error{"expected seconds, from 1 to 86400, or 0 for never"};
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
    if (const std::optional<CounterRule> rule = counter_of(line))
        settings.counter_limits.try_emplace(std::string(rule->name), rule->limits).first->second.*which = number;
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

constexpr std::array<Key, 39> keys{{
    {"Mode", nullptr, [](Settings& s, Text v, Line) { return choose(s.mode, v); }},
    {"Level", nullptr, [](Settings& s, Text v, Line) { return choose(s.level, v); }},
    {"Timeout", nullptr, [](Settings& s, Text v, Line) { return seconds(s.timeout, v, 600); }},
    {"MaxDrained", nullptr, max_drained},
    {"MaxRequeues", nullptr, [](Settings& s, Text v, Line) { return whole(s.max_requeues, v, 100); }},
    {"AutoResume", nullptr, [](Settings& s, Text v, Line) { return yes_or_no(s.auto_resume, v); }},
    {"QuietTime", nullptr, [](Settings& s, Text v, Line) { return seconds(s.quiet_time, v, 86400); }},
    {"HealthInterval", nullptr, health_interval},
    {"AllowOff", nullptr, [](Settings& s, Text v, Line) { return yes_or_no(s.allow_off, v); }},
    {"LinkLayers", nullptr, link_layers},
    {"PortRange", nullptr, port_range},
    {"KeyFile", nullptr, [](Settings& s, Text v, Line) { return path(s.key_file, v); }},
    {"StateDir", nullptr, [](Settings& s, Text v, Line) { return path(s.state_dir, v); }},
    {"ManagementPackets", nullptr, [](Settings& s, Text v, Line) { return yes_or_no(s.management_packets, v); }},
    {"NodeNameMap", nullptr, [](Settings& s, Text v, Line) { return path(s.node_name_map, v); }},
    {"MetricsFile", nullptr, [](Settings& s, Text v, Line) { return path(s.metrics_file, v); }},
    {"NotifyProgram", nullptr, [](Settings& s, Text v, Line) { return path(s.notify_program, v); }},
    // It has no effect. An unknown key would be a mistake, and leave a site that still has this one only observed.
    {"Launcher", nullptr, nothing},
    {"NodeName", nullptr, nothing},
    {"PartitionName", nullptr, nothing},
    {"Ports", nullptr, apply_ports},
    {"Fabric", "Ports", nothing},
    {"Switch", "Ports", nothing},
    {"PortRate", "Ports", apply_port_rate},
    {"TrafficClass", "Ports", apply_traffic_class},
    {"ServiceLevel", "Ports", apply_service_level},
    {"PKey", "Ports", apply_pkey},
    {"Subnet", "Ports", apply_subnet},
    {"MinPorts", nullptr, [](Settings& s, Text v, Line) { return whole(s.min_ports, v, max_ports); }},
    {"Rate", nullptr, rate},
    {"Firmware", nullptr, [](Settings& s, Text v, Line) { return expected(s.firmware, v); }},
    {"Stack", nullptr, [](Settings& s, Text v, Line) { return expected(s.stack, v); }},
    {"IPoIB", nullptr, ipoib},
    {"LinkTool", nullptr, link_tool},
    {"Counter", nullptr, counter},
    {"Warn", "Counter", [](Settings& s, Text v, Line line) { return limit(s, v, line, &Limits::warn); }},
    {"Fault", "Counter", [](Settings& s, Text v, Line line) { return limit(s, v, line, &Limits::fault); }},
    {"Finding", nullptr, finding},
    {"Severity", "Finding", severity},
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

const Config::Assignment* find_assignment(const Config::Statement& statement, std::string_view key) {
    for (const Config::Assignment& assignment : statement) {
        if (assignment.key == key) return &assignment;
    }
    return nullptr;
}

}  // namespace ibcheck::config
