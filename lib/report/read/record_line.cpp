#include "record_line.hpp"

#include <algorithm>

#include "ibcheck/base/json.hpp"
#include "ibcheck/base/text.hpp"

namespace ibcheck::report {
namespace {

using Kind = RecordLine::Kind;
using Found = std::vector<RecordLine>;

constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
// Of JSON around a record. A search engine's answer has five levels.
constexpr int max_depth = 12;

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

template <class Enum>
bool has_member(std::string_view text, std::string_view key) {
    // Most lines of a log have no quotation mark, which is quick to see.
    if (text.find('"') == std::string_view::npos && text.find('\'') == std::string_view::npos) return false;
    for (size_t at = text.find(key); at != std::string_view::npos; at = text.find(key, at + 1)) {
        const std::string_view rest = text.substr(at + key.size(), 40);
        const size_t value = std::min(rest.find_first_not_of("\\\"': "), rest.size());
        const std::string_view gap = rest.substr(0, value);
        if (!contains(gap, ":") || gap.find_first_of("\"'") == std::string_view::npos) continue;
        if (any_in(names(Enum{}), [&](const char* name) { return starts_with(rest.substr(value), name); })) return true;
    }
    return false;
}

bool has_both_marks(std::string_view text) {
    return has_member<Verdict>(text, "verdict") && has_member<Event>(text, "event");
}

// Null unless the text is one object or one string. The parser takes a string only inside an array.
Json::Value parse_value(std::string_view text) {
    const bool is_string = starts_with(text, "\"");
    Result<Json::Value> json = is_string ? parse_json("[" + std::string(text) + "]") : parse_json(text);
    if (!json) return {};
    if (!is_string) return std::move(*json);
    return json->size() == 1 ? (*json)[0] : Json::Value();
}

RecordLine from_object(const Json::Value& json, Author author) {
    if (json["format"].isUInt64() && json["format"].asUInt64() > format_version) return {Kind::Later};
    if (author != Author::Ibcheck && json["event"].isNull() && json["verdict"].isNull()) return {Kind::Unrelated};
    // A default in place of one of these would invent a check that passed.
    for (const char* key : {"format", "time", "node", "event", "verdict"}) {
        if (json[key].isNull()) return {Kind::Damaged};
    }
    Record record;
    if (!read_json(json, record) || record.format != format_version || record.node.empty()) return {Kind::Damaged};
    for (Finding& finding : record.findings) {
        if (finding.node.empty()) finding.node = record.node;
    }
    return {Kind::Record, std::move(record)};
}

// Sites write their own syslog templates, and a record can lose its start.
Kind from_unknown_template(std::string_view line, Record& record) {
    // The first of the messages that rsyslog counts like this has a line of its own.
    if (!has_mark_of_record(line) || contains(line, ": message repeated ")) return Kind::Unrelated;
    const std::string_view prefix = trim(line.substr(0, line.find('{')));
    // journalctl -o with-unit names the unit, such as slurmd.service, in place of the program.
    const bool ours = contains(prefix, "ibcheck") || ends_with(prefix, "MESSAGE=") || ends_with(prefix, "]:") ||
                      ends_with(prefix, ".service:") || ends_with(prefix, ".scope:");
    const Json::Value json = parse_value(line.substr(std::min(line.find('{'), line.size())));
    if (json.isNull()) return has_both_marks(line) && !ours ? Kind::Unrecognised : Kind::Damaged;
    if (!has_both_marks(line)) return Kind::Unrelated;
    if (!ours) return Kind::Unrecognised;
    RecordLine parsed = from_object(json, Author::Ibcheck);
    record = std::move(parsed.record);
    return parsed.kind;
}

void from_text(std::string_view line, int depth, Found& found);

// Templates and log shippers put the message in a field of any name, as a string or as an object.
void from_wrapper(const Json::Value& value, int depth, Found& found) {
    if (depth > max_depth) return;
    if (value.isString()) {
        const std::string text = value.asString();
        if (has_mark_of_record(text)) from_text(text, depth + 1, found);
    } else if (value.isObject() && value.isMember("verdict") && value.isMember("event")) {
        found.push_back(from_object(value, Author::Unnamed));
    } else {
        for (const Json::Value& part : value) from_wrapper(part, depth + 1, found);
    }
}

void from_journal(const Json::Value& tag, const Json::Value& message, int depth, Found& found) {
    const std::string text = message.isString() ? message.asString() : "";
    if (!tag.isNull() && !(tag.isString() && tag.asString() == "ibcheck")) {
        if (has_both_marks(text)) found.push_back({Kind::Unrecognised});
    } else if (message.isNull()) {
        if (!tag.isNull()) found.push_back({Kind::Withheld});
    } else if (!tag.isNull() && starts_with(text, "{")) {
        from_text("ibcheck: " + text, depth + 1, found);
    } else {
        from_wrapper(message, depth + 1, found);
    }
}

void from_text(std::string_view line, int depth, Found& found) {
    if (depth > max_depth) return;
    if (starts_with(line, byte_order_mark)) line.remove_prefix(byte_order_mark.size());
    line = trim(line);
    // jq without -r prints a message as a string.
    const size_t start = starts_with(line, "\"") && ends_with(line, "}\"") ? 0 : line.find('{');
    const Author author = start == std::string_view::npos ? Author::Other : author_of(line.substr(0, start));
    if (author == Author::Other) {
        RecordLine& one = found.emplace_back();
        one.kind = from_unknown_template(line, one.record);
        return;
    }
    const Json::Value json = parse_value(line.substr(start));
    if (json.isNull()) {
        const bool foreign = contains(line, "\"__CURSOR\"") && !contains(line, "ibcheck");
        found.push_back({foreign ? Kind::Unrelated : Kind::Damaged});
        return;
    }
    if (json.isString()) return from_wrapper(json, depth, found);
    if (json.isMember("MESSAGE") && json["verdict"].isNull())
        return from_journal(json["SYSLOG_IDENTIFIER"], json["MESSAGE"], depth, found);
    const size_t before = found.size();
    if (json["verdict"].isNull() && has_mark_of_record(line)) from_wrapper(json, depth, found);
    if (found.size() == before) found.push_back(from_object(json, author));
}

}  // namespace

bool has_mark_of_record(std::string_view text) {
    return has_member<Verdict>(text, "verdict") || has_member<Event>(text, "event");
}

std::vector<RecordLine> RecordLine::parse(std::string_view line) {
    if (line.find('{') == std::string_view::npos && !has_mark_of_record(line)) return Found(1);
    Found found;
    from_text(line, 0, found);
    if (found.empty()) found.emplace_back();
    if (found.size() == 1 && found[0].kind == Kind::Unrelated && has_both_marks(line) &&
        !contains(line, ": message repeated ")) {
        found[0].kind = Kind::Unrecognised;
    }
    return found;
}

}  // namespace ibcheck::report
