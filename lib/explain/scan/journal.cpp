#include "journal.hpp"

#include "hosts.hpp"
#include "ibcheck/base/json.hpp"
#include "ibcheck/base/text.hpp"

namespace ibcheck::explain {
namespace {

constexpr size_t longest_host = 64, most_parts = 100;

// journalctl gives a message that is not printable as an array of its bytes.
std::string text_of(const Json::Value& message) {
    std::string text = message.isString() ? message.asString() : "";
    for (const Json::Value& byte : message) text += byte.isInt() ? static_cast<char>(byte.asInt()) : ' ';
    return text;
}

}  // namespace

bool has_journal_entries(std::string_view lines) {
    return contains(lines, "\"MESSAGE\"");
}

std::string journal_as_syslog(std::string_view lines) {
    std::string text;
    while (!lines.empty()) {
        const std::string_view line = lines.substr(0, std::min(lines.find('\n'), lines.size() - 1) + 1);
        lines.remove_prefix(line.size());
        const Json::Value entry = line[0] == '{' ? parse_json(line).value_or({}) : Json::Value();
        if (!entry.isMember("MESSAGE")) {
            text += line;
            continue;
        }
        const std::string host = text_of(entry["_HOSTNAME"]);
        const std::string head =
            "<6>1 - " + (host.size() <= longest_host && names_a_host(host) ? host : "-") + " - - - - ";
        size_t parts = 0;
        // A carriage return ends a line without counting as one.
        for (const std::string& part : split(text_of(entry["MESSAGE"]), "\n"))
            text.append(++parts <= most_parts ? "\r" + head : " ").append(part);
        text += '\n';
    }
    return text;
}

}  // namespace ibcheck::explain
