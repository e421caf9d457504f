#include "record_line.hpp"

#include <algorithm>

#include "ibcheck/base/json.hpp"

namespace ibcheck::report {
namespace {

using Kind = RecordLine::Kind;

constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";

// Whose JSON it is, going by what stands before it.
enum class Author { Ibcheck, Unnamed, Other };

Author author_of(std::string_view prefix) {
    if (ends_with(prefix, byte_order_mark)) prefix.remove_suffix(byte_order_mark.size());
    const std::vector<std::string> words = split(prefix, " \t");
    if (words.empty()) return Author::Unnamed;
    if (words.back() == "ibcheck:" || starts_with(words.back(), "ibcheck[")) return Author::Ibcheck;
    // RFC 5424 has no colon after the tag, and ends its header with "-" or with structured data.
    if ((words.back() == "-" || ends_with(words.back(), "]")) && std::count(words.begin(), words.end(), "ibcheck") > 0)
        return Author::Ibcheck;
    // The labels of clush, pdsh, srun -l and grep.
    const bool labels = all_in(words, [](const auto& word) { return word.back() == ':'; });
    return labels ? Author::Unnamed : Author::Other;
}

RecordLine accept(Record record) {
    if (record.format != format_version || record.node.empty()) return {Kind::Damaged};
    for (Finding& finding : record.findings) {
        if (finding.node.empty()) finding.node = record.node;
    }
    return {Kind::Record, std::move(record)};
}

RecordLine from_object(const Json::Value& json, Author author) {
    if (json["format"].isUInt64() && json["format"].asUInt64() > format_version) return {Kind::Later};
    if (author != Author::Ibcheck && !json.isMember("event") && !json.isMember("verdict")) return {Kind::Unrelated};
    // A default in place of one of these would invent a check that passed.
    for (const char* key : {"format", "time", "node", "event", "verdict"}) {
        if (json[key].isNull()) return {Kind::Damaged};
    }
    Record record;
    return read_json(json, record) ? accept(std::move(record)) : RecordLine{Kind::Damaged};
}

// Sites write their own syslog templates, and a record can lose its start.
RecordLine from_stranger(std::string_view line) {
    // Members are written in alphabetical order, so this is how a record ends.
    if (!ends_with(line, "\"}") || !contains(line, R"(Z","verdict":")")) return {Kind::Unrelated};
    const std::string_view prefix = line.substr(0, line.find('{'));
    const Result<Json::Value> json = parse_json(line.substr(prefix.size()));
    if (!json) return {Kind::Damaged};
    const bool ours = contains(prefix, "ibcheck") || prefix == "MESSAGE=";
    return ours ? from_object(*json, Author::Ibcheck) : RecordLine{Kind::Unrelated};
}

RecordLine from_journal(const Json::Value& entry) {
    const Json::Value& tag = entry["SYSLOG_IDENTIFIER"];
    if (!tag.isNull() && tag != "ibcheck") return {Kind::Unrelated};
    const Json::Value& message = entry["MESSAGE"];
    if (message.isNull() && !tag.isNull()) return {Kind::Withheld};
    if (!message.isString() || !starts_with(message.asCString(), "{")) return {Kind::Unrelated};
    const Result<Json::Value> json = parse_json(message.asString());
    if (!json) return {tag.isNull() ? Kind::Unrelated : Kind::Damaged};
    return from_object(*json, tag.isNull() ? Author::Unnamed : Author::Ibcheck);
}

}  // namespace

RecordLine RecordLine::parse(std::string_view line) {
    if (starts_with(line, byte_order_mark)) line.remove_prefix(byte_order_mark.size());
    const size_t brace = line.find('{');
    const Author author = brace == std::string_view::npos ? Author::Other : author_of(line.substr(0, brace));
    if (author == Author::Other) return from_stranger(trim(line));
    const std::string_view text = trim(line.substr(brace));
    const Result<Json::Value> json = parse_json(text);
    if (!json) return {contains(line, "\"__CURSOR\"") && !contains(line, "ibcheck") ? Kind::Unrelated : Kind::Damaged};
    return json->isMember("MESSAGE") ? from_journal(*json) : from_object(*json, author);
}

}  // namespace ibcheck::report
