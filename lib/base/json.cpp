#include "ibcheck/base/json.hpp"

#include <json/reader.h>
#include <json/writer.h>

#include <memory>

namespace ibcheck {
inline namespace base {
namespace {

Json::StreamWriterBuilder style(const char* indentation) {
    Json::StreamWriterBuilder builder;
    builder["indentation"] = indentation;
    builder["commentStyle"] = "None";
    builder["enableYAMLCompatibility"] = *indentation != '\0';  // no space before a colon
    builder["precision"] = 13;
    return builder;
}

std::unique_ptr<Json::CharReader> strict_reader() {
    Json::CharReaderBuilder builder;
    Json::CharReaderBuilder::strictMode(&builder.settings_);
    builder["stackLimit"] = 32;
    return std::unique_ptr<Json::CharReader>(builder.newCharReader());
}

}  // namespace

std::string json_line(const Json::Value& value) {
    return Json::writeString(style(""), value);
}

std::string json_indented(const Json::Value& value) {
    return Json::writeString(style("  "), value) + "\n";
}

Result<Json::Value> parse_json(std::string_view text) {
    thread_local const std::unique_ptr<Json::CharReader> reader = strict_reader();
    Json::Value value;
    try {
        if (reader->parse(text.data(), text.data() + text.size(), &value, nullptr)) return value;
    } catch (const Json::Exception&) {
        return Error{"JSON nested too deeply"};
    }
    return Error{"not JSON"};
}

}  // namespace base
}  // namespace ibcheck
