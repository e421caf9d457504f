#include "ibcheck/observe/mlxlink/mlxlink.hpp"

#include <fmt/core.h>

#include <cmath>
#include <cstdlib>

#include "ibcheck/base/json.hpp"
#include "ibcheck/base/process.hpp"
#include "ibcheck/base/text.hpp"

namespace ibcheck::mlxlink {
namespace {

constexpr Seconds longest_run{120};
constexpr size_t max_text = 120;
constexpr size_t max_lanes = 16;

constexpr std::array sensor_names{"Temperature [C]", "Voltage [mV]", "Bias Current [mA]", "Rx Power Current [dBm]",
                                  "Tx Power Current [dBm]"};
// Not Rx LOS: a link that is up has light, and before mstflint 4.34 a split port shows another port's lanes.
constexpr std::array alarm_names{"Module FW Fault", "DataPath FW Fault", "Tx Fault [per lane]"};
constexpr std::array<std::pair<const char*, const char*>, 3> counter_names{
    {{"raw", "Raw Physical Errors Per Lane"}, {"effective", "Effective Physical Errors"}, {"symbol", "Symbol Errors"}}};

const Json::Value& member(const Json::Value& object, const char* name) {
    return object.isObject() ? object[name] : Json::Value::nullSingleton();
}

// A list is a text with commas in older releases, and {"values": [...]} in newer ones.
std::string raw_text(const Json::Value& value) {
    const Json::Value& list = value.isArray() ? value : member(value, "values");
    std::vector<std::string> items;
    for (const Json::Value& item : list)
        items.push_back(item.isConvertibleTo(Json::stringValue) ? item.asString() : "");
    return value.isConvertibleTo(Json::stringValue) ? value.asString() : join(items, ",");
}

std::string text_of(const Json::Value& section, const char* name) {
    const std::string text = shorten(printable(trim(raw_text(member(section, name)))), max_text);
    return text == "N/A" ? "" : text;
}

std::optional<double> signed_number(const std::string& word) {
    char* end = nullptr;
    const double value = std::strtod(word.c_str(), &end);
    return !word.empty() && *end == '\0' && std::isfinite(value) ? std::optional(value) : std::nullopt;
}

// "3.5,3.2 [-9.914..6.999]"
std::optional<Sensor> read_sensor(const char* name, const std::string& text) {
    const size_t open = text.find('[');
    const size_t dots = text.find("..", open);
    const size_t close = text.find(']', dots);
    if (close == std::string::npos) return std::nullopt;
    const std::optional<double> low = signed_number(text.substr(open + 1, dots - open - 1));
    const std::optional<double> high = signed_number(text.substr(dots + 2, close - dots - 2));
    if (!low || !high || *low >= *high) return std::nullopt;
    Sensor sensor{.name = name, .low = *low, .high = *high};
    for (const std::string& word : split(text.substr(0, open), ", ")) {
        const std::optional<double> value = signed_number(word);
        if (!value || sensor.values.size() == max_lanes) break;
        sensor.values.push_back(*value);
    }
    return sensor.values.empty() ? std::nullopt : std::optional(sensor);
}

std::optional<uint64_t> sum_of(const Json::Value& section, const char* name) {
    std::optional<uint64_t> sum;
    for (const std::string& word : split(raw_text(member(section, name)), ", ")) {
        if (const std::optional<uint64_t> count = parse_unsigned(word)) sum = sum.value_or(0) + *count;
    }
    return sum;
}

std::optional<BitErrors> read_errors(const Json::Value& section) {
    const std::optional<double> minutes = parse_decimal(text_of(section, "Time Since Last Clear [Min]"));
    if (!minutes) return std::nullopt;
    BitErrors errors{.age = Seconds(*minutes * 60), .link_downs = sum_of(section, "Link Down Counter").value_or(0)};
    for (const auto& [kind, name] : counter_names) {
        if (const std::optional<uint64_t> count = sum_of(section, name)) errors.counts[kind] = *count;
    }
    return errors;
}

void read_module(const Json::Value& section, LinkQuality& quality) {
    quality.vendor = text_of(section, "Vendor Name");
    quality.part = shorten(text_of(section, "Vendor Part Number"), 32);
    quality.serial = shorten(text_of(section, "Vendor Serial Number"), 32);
    quality.cable_type = text_of(section, "Cable Type");
    for (const char* name : sensor_names) {
        if (const auto sensor = read_sensor(name, raw_text(member(section, name)))) quality.sensors.push_back(*sensor);
    }
    for (const char* name : alarm_names) {
        if (sum_of(section, name).value_or(0) > 0) quality.alarms.emplace_back(name);
    }
}

}  // namespace

std::string find_tool() {
    const std::string vendors = find_program("mlxlink");
    return vendors.empty() ? find_program("mstlink") : vendors;
}

bool can_read(const Port& port) {
    return port.checked && port.answer == Answer::Given && port.adapter.role == Role::Data &&
           port.adapter.driver == "mlx5_core" && !port.adapter.pci.empty() && port.number == 1;
}

std::vector<std::string> command(const std::string& tool, const Port& port) {
    return {tool, "-d", port.adapter.pci, "-m", "-c", "--json"};
}

Result<std::string> run(const std::string& tool, const Port& port, Deadline deadline) {
    const Result<ProgramOutput> ended = run_program(command(tool, port), deadline, longest_run);
    if (!ended) return ended.error();
    // It prints JSON for some of its errors too.
    if (contains(ended->output, "{")) return ended->output;
    return Error{fmt::format("{} ended with status {}: {}", tool, ended->status,
                             shorten(printable(trim(ended->errors + ended->output)), max_text))};
}

Result<LinkQuality> parse(const std::string& output) {
    const size_t start = output.find('{');
    const Result<Json::Value> json =
        start == std::string::npos ? Error{} : parse_json(output.substr(start, output.rfind('}') + 1 - start));
    if (!json) return Error{"the tool printed no JSON"};
    const Json::Value& sections = member(member(*json, "result"), "output");
    // After an error, it leaves out the section that it was reading.
    const bool cut_short =
        sum_of(member(*json, "status"), "code").value_or(0) != 0 &&
        (member(sections, "Module Info").empty() || member(sections, "Physical Counters and BER Info").empty());
    if (!sections.isObject() || sections.empty() || cut_short)
        return Error{"the tool gave no result: " + text_of(member(*json, "status"), "message")};
    LinkQuality quality;
    read_module(member(sections, "Module Info"), quality);
    quality.fec = text_of(member(sections, "Operational Info"), "FEC");
    quality.errors = read_errors(member(sections, "Physical Counters and BER Info"));
    const Json::Value& status = member(sections, "Troubleshooting Info");
    // 1023 is "information not available".
    if (const uint64_t opcode = sum_of(status, "Status Opcode").value_or(0); opcode != 0 && opcode != 1023)
        quality.trouble = fmt::format("status {}, {}", opcode, text_of(status, "Recommendation"));
    return quality;
}

std::string captured_path(const Port& port) {
    return "etc/ibcheck/mlxlink/" + port.adapter.pci + ".json";
}

}  // namespace ibcheck::mlxlink
