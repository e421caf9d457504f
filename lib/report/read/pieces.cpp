#include "pieces.hpp"

#include <algorithm>

#include "ibcheck/base/text.hpp"

namespace ibcheck::report {
namespace {

constexpr size_t npos = std::string_view::npos;
constexpr size_t max_held = 32U << 20U;
constexpr size_t max_open = 16384;
constexpr size_t max_label = 256;
// The start of an overlong piece is enough to tell whose it is.
constexpr size_t telling_start = 4096;

std::string without_colours(std::string_view text) {
    std::string plain;
    for (size_t at = 0; (at = text.find("\x1b[")) != npos;) {
        plain += text.substr(0, at);
        text.remove_prefix(std::min(text.find_first_not_of("0123456789;:?", at + 2), text.size() - 1) + 1);
    }
    return plain += text;
}

// json-seq starts a line with a record separator, Windows with a byte order mark, and a crash can leave zeros.
std::string_view without_lead(std::string_view text) {
    if (starts_with(text, "\xef\xbb\xbf")) text.remove_prefix(3);
    return text.substr(std::min(text.find_first_not_of(std::string_view("\x1e\0", 2)), text.size()));
}

// A quick guess that spares the usual line a scan of every byte.
bool is_one_object(std::string_view text) {
    if (text.back() != '}' || contains(text, "\r")) return false;
    for (size_t at = text.find('{', 1); at != npos; at = text.find('{', at + 1)) {
        if (text[text.find_last_not_of(' ', at - 1)] == '}') return false;
    }
    return true;
}

// A bracket may also start a time stamp, as in dmesg.
bool is_part_of_array(std::string_view text) {
    if (text.find_first_of("[],") != 0) return false;
    const size_t next = text.find_first_not_of("[], \t");
    return next == npos || text[next] == '{' || text[next] == '"';
}

}  // namespace

size_t label_length(std::string_view line) {
    line = line.substr(0, max_label);
    const size_t end = line.find_first_of(" {\"", line.find_first_not_of(' '));
    return end != npos && end > 0 && line[end] == ' ' && line[end - 1] == ':' ? end + 1 : 0;
}

void Pieces::add(std::string_view bytes) {
    while (!bytes.empty()) {
        const size_t end = bytes.find('\n');
        const std::string_view part = bytes.substr(0, end);
        if (end != npos && line_.empty()) {
            take_part(part, true);
        } else if ((line_ += part).size() > max_piece || end != npos) {
            take_part(line_, end != npos);
            line_.clear();
        }
        bytes.remove_prefix(end == npos ? bytes.size() : end + 1);
    }
}

void Pieces::finish() {
    take_part(line_, true);
    hand_on_all();
}

// clush -b puts a list of nodes between two rules.
bool Pieces::is_banner(std::string_view line) {
    if (line == "---------------") {
        banner_at_ = banner_at_ != 0 && banner_at_ + 2 == number_ ? 0 : number_;
        return true;
    }
    return banner_at_ != 0 && banner_at_ + 1 == number_ && line.find_first_of("{\"") == npos;
}

// The value that the line goes on with or starts. There is none for a line that stands alone.
Pieces::Open::iterator Pieces::value_for(std::string_view line, std::string_view& body, bool whole) {
    const std::string_view label = line.substr(0, label_length(line));
    body = without_lead(line.substr(label.size()));
    const std::string_view text = trim(body);
    const size_t indent = body.find_first_not_of(" \t");
    if (const auto known = open_.find(label); known != open_.end()) {
        if (text.empty() || indent > known->second.indent || text.find_first_of("}]\"") == 0) return known;
        // It was cut short, and must not swallow what follows.
        hand_on(known->second);
        open_.erase(known);
    }
    const bool needs_cutting = starts_with(text, "{") && !(whole && is_one_object(text));
    if (!needs_cutting && !is_part_of_array(text) && !starts_with(text, "\"{")) return open_.end();
    if (open_.size() == max_open || held_ > max_held) hand_on_all();
    return open_.emplace(label, Value{.indent = indent}).first;
}

void Pieces::take_part(std::string_view part, bool last) {
    std::string plain;
    if (contains(part, "\x1b")) part = plain = without_colours(part);
    if (!mid_line_) {
        ++number_;
        const std::string_view line = without_lead(part);
        const std::string_view text = trim(line);
        const bool blank = text.empty() || is_banner(text);
        // Most lines of a log are plainly not JSON.
        const bool prose =
            !blank && open_.empty() && text.find('{') == npos && std::string_view("[],").find(text.back()) == npos;
        current_ = blank || prose ? open_.end() : value_for(line, part, last);
        if (!blank && current_ == open_.end()) take_({last ? line : line.substr(0, telling_start), number_, !last});
    }
    mid_line_ = !last;
    if (current_ == open_.end()) return;
    Value& value = current_->second;
    scan(value, part);
    if (!last) return;
    value.in_string = value.escaped = false;
    if (value.depth == 0) {
        hand_on(value);
        open_.erase(current_);
    }
    current_ = open_.end();
    if (held_ > max_held) hand_on_all();
}

void Pieces::scan(Value& value, std::string_view text) {
    for (const char letter : text) {
        if (value.text.empty()) {
            if (std::string_view("[], \t\r\x1e\0", 8).find(letter) != npos) continue;
            value.line = number_;
        }
        if (value.text.size() <= max_piece) {
            value.text += letter;
            ++held_;
        }
        if (value.escaped) {
            value.escaped = false;
        } else if (value.in_string) {
            value.escaped = letter == '\\';
            value.in_string = letter != '"';
            if (!value.in_string && value.depth == 0 && value.text[0] == '"') hand_on(value);
        } else if (letter == '"') {
            value.in_string = true;
        } else if (letter == '{') {
            ++value.depth;
        } else if (letter == '}' && value.depth > 0 && --value.depth == 0) {
            hand_on(value);
        }
    }
}

void Pieces::hand_on(Value& value) {
    const std::string_view text = value.text;
    const bool overlong = text.size() > max_piece;
    if (!text.empty()) take_({overlong ? text.substr(0, telling_start) : text, value.line, overlong});
    held_ -= text.size();
    value = Value{.indent = value.indent};
}

void Pieces::hand_on_all() {
    for (auto& entry : open_) hand_on(entry.second);
    open_.clear();
}

}  // namespace ibcheck::report
