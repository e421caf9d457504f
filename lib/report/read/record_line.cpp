#include "record_line.hpp"

#include <algorithm>

#include "ibcheck/base/json.hpp"
#include "rapid_node.hpp"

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

// Null unless the text is one object. Nesting costs no stack.
RapidNode parse_object(rapidjson::Document& document, std::string_view text) {
    document.Parse<rapidjson::kParseIterativeFlag>(text.data(), text.size());
    return {!document.HasParseError() && document.IsObject() ? &document : nullptr};
}

RecordLine from_object(RapidNode json, Author author) {
    if (json["format"].is<uint64_t>() && json["format"].as<uint64_t>() > format_version) return {Kind::Later};
    if (author != Author::Ibcheck && json["event"].isNull() && json["verdict"].isNull()) return {Kind::Unrelated};
    // A default in place of one of these would invent a check that passed.
    for (const char* key : {"format", "time", "node", "event", "verdict"}) {
        if (json[key].isNull()) return {Kind::Damaged};
    }
    Record record;
    if (!read_json(json, record) || record.format != format_version || record.node.empty()) return {Kind::Damaged};
    for (Finding& finding : record.findings) finding.node = finding.node.empty() ? record.node : finding.node;
    return {Kind::Record, std::move(record)};
}

// Sites write their own syslog templates, and a record can lose its start.
RecordLine from_unknown_template(std::string_view line) {
    // Members are written in alphabetical order, so this is how a record ends.
    if (!ends_with(line, "\"}") || !contains(line, R"(Z","verdict":")")) return {Kind::Unrelated};
    const std::string_view prefix = line.substr(0, line.find('{'));
    rapidjson::Document document;
    const RapidNode json = parse_object(document, line.substr(prefix.size()));
    if (json.isNull()) return {Kind::Damaged};
    const bool ours = contains(prefix, "ibcheck") || prefix == "MESSAGE=";
    return ours ? from_object(json, Author::Ibcheck) : RecordLine{Kind::Unrelated};
}

RecordLine from_journal(RapidNode tag, RapidNode message) {
    if (!tag.isNull() && !(tag.isString() && tag.asString() == "ibcheck")) return {Kind::Unrelated};
    if (message.isNull() && !tag.isNull()) return {Kind::Withheld};
    if (!message.isString() || !starts_with(message.asString(), "{")) return {Kind::Unrelated};
    rapidjson::Document document;
    const RapidNode json = parse_object(document, message.asString());
    if (json.isNull()) return {tag.isNull() ? Kind::Unrelated : Kind::Damaged};
    return from_object(json, tag.isNull() ? Author::Unnamed : Author::Ibcheck);
}

}  // namespace

RecordLine RecordLine::parse(std::string_view line) {
    if (starts_with(line, byte_order_mark)) line.remove_prefix(byte_order_mark.size());
    const size_t brace = line.find('{');
    const Author author = brace == std::string_view::npos ? Author::Other : author_of(line.substr(0, brace));
    if (author == Author::Other) return from_unknown_template(trim(line));
    rapidjson::Document document;
    const RapidNode json = parse_object(document, trim(line.substr(brace)));
    if (json.isNull())
        return {contains(line, "\"__CURSOR\"") && !contains(line, "ibcheck") ? Kind::Unrelated : Kind::Damaged};
    const RapidNode message = json["MESSAGE"];
    return message.value != nullptr ? from_journal(json["SYSLOG_IDENTIFIER"], message) : from_object(json, author);
}

}  // namespace ibcheck::report
