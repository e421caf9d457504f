#include "ibcheck/base/text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <numeric>

namespace ibcheck {
inline namespace base {
namespace {

bool continues_character(char byte) {
    return (static_cast<unsigned char>(byte) & 0xc0U) == 0x80;
}

// The length of the character at the front, or 0 if it is malformed or must not reach a terminal.
size_t safe_character(std::string_view text) {
    const unsigned lead = static_cast<unsigned char>(text[0]);
    if (lead < 0x80) return lead >= 0x20 && lead != 0x7f ? 1 : 0;
    size_t length = 2;
    if (lead >= 0xe0) length = 3;
    if (lead >= 0xf0) length = 4;
    if (lead < 0xc2 || lead > 0xf4 || length > text.size()) return 0;
    unsigned point = lead & (0x7fU >> length);
    for (size_t i = 1; i < length; ++i) {
        if (!continues_character(text[i])) return 0;
        point = point << 6U | (static_cast<unsigned char>(text[i]) & 0x3fU);
    }
    constexpr std::array least{0xa0U, 0x800U, 0x10000U};  // of two, three and four bytes
    const auto among = [point](unsigned first, unsigned last) { return point >= first && point <= last; };
    const bool barred = among(0x2028, 0x202e) || among(0x2066, 0x2069) || among(0xd800, 0xdfff);
    return among(least[length - 2], 0x10ffff) && !barred ? length : 0;
}

size_t edit_distance(const std::string& a, const std::string& b) {
    std::vector<size_t> row(b.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    for (const char letter : a) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= b.size(); ++j) {
            const size_t replace = diagonal + (letter == b[j - 1] ? 0 : 1);
            diagonal = row[j];
            row[j] = std::min({replace, row[j] + 1, row[j - 1] + 1});
        }
    }
    return row.back();
}

}  // namespace

std::string_view trim(std::string_view text) {
    constexpr std::string_view blanks(" \t\r\n\f\v\0", 7);
    const size_t first = text.find_first_not_of(blanks);
    return first == std::string_view::npos ? "" : text.substr(first, text.find_last_not_of(blanks) - first + 1);
}

std::string lower(std::string_view text) {
    std::string result(text);
    for (char& letter : result) {
        if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
    }
    return result;
}

bool same_word(std::string_view a, std::string_view b) {
    return a.size() == b.size() && (a == b || lower(a) == lower(b));
}

bool starts_with(std::string_view text, std::string_view prefix) {
    return text.substr(0, prefix.size()) == prefix;
}

bool ends_with(std::string_view text, std::string_view suffix) {
    return text.size() >= suffix.size() && text.substr(text.size() - suffix.size()) == suffix;
}

bool contains(std::string_view text, std::string_view part) {
    return text.find(part) != std::string_view::npos;
}

bool contains(const std::vector<std::string>& names, std::string_view name) {
    return std::find(names.begin(), names.end(), name) != names.end();
}

std::vector<std::string> split(std::string_view text, std::string_view separators) {
    std::vector<std::string> pieces;
    for (size_t start = 0; start < text.size();) {
        const size_t end = std::min(text.find_first_of(separators, start), text.size());
        if (end > start) pieces.emplace_back(text.substr(start, end - start));
        start = end + 1;
    }
    return pieces;
}

std::string join(const std::vector<std::string>& pieces, std::string_view separator) {
    return fmt::format("{}", fmt::join(pieces, separator));
}

std::string list_of(std::vector<std::string> pieces, std::string_view conjunction) {
    if (pieces.size() < 2) return join(pieces, "");
    const std::string last = pieces.back();
    pieces.pop_back();
    return join(pieces, ", ") + " " + std::string(conjunction) + " " + last;
}

std::string count_of(uint64_t count, std::string_view noun) {
    return std::to_string(count) + " " + std::string(noun) + (count == 1 ? "" : "s");
}

std::optional<uint64_t> parse_unsigned(std::string_view text, int base) {
    if (base == 16 && (starts_with(text, "0x") || starts_with(text, "0X"))) text.remove_prefix(2);
    uint64_t value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base);
    if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
    return value;
}

std::optional<double> parse_decimal(std::string_view text) {
    if (text.empty() || text.find_first_not_of("0123456789.") != std::string_view::npos) return std::nullopt;
    const std::string whole(text);
    char* end = nullptr;
    const double value = std::strtod(whole.c_str(), &end);
    if (*end != '\0' || !std::isfinite(value)) return std::nullopt;
    return value;
}

std::string printable(std::string_view text) {
    std::string result;
    while (!text.empty()) {
        const size_t length = safe_character(text);
        result += length > 0 ? text.substr(0, length) : "?";
        text.remove_prefix(std::max<size_t>(length, 1));
    }
    return result;
}

std::string shorten(std::string text, size_t bytes) {
    if (text.size() <= bytes) return text;
    size_t end = bytes > 3 ? bytes - 3 : 0;
    while (end > 0 && continues_character(text[end])) --end;
    return text.substr(0, end) + std::string(std::min<size_t>(bytes, 3), '.');
}

std::string shell_word(std::string_view word) {
    const auto is_plain = [](unsigned char letter) {
        return std::isalnum(letter) != 0 || contains("-_./=,:", std::string(1, static_cast<char>(letter)));
    };
    if (!word.empty() && std::all_of(word.begin(), word.end(), is_plain)) return std::string(word);
    std::string quoted = "'";
    for (const char letter : word) quoted += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
    return quoted + "'";
}

uint32_t stable_hash(std::string_view text) {
    uint32_t hash = 5381;
    for (const char letter : text) hash = hash * 33 + static_cast<unsigned char>(letter);
    return hash;
}

bool natural_less(const std::string& a, const std::string& b) {
    return strverscmp(a.c_str(), b.c_str()) < 0;
}

std::string nearest(std::string_view word, const std::vector<std::string>& choices) {
    const std::string wanted = lower(word.substr(0, 64));
    const auto closer = [&](const std::string& a, const std::string& b) {
        return edit_distance(wanted, lower(a)) < edit_distance(wanted, lower(b));
    };
    return choices.empty() ? "" : *std::min_element(choices.begin(), choices.end(), closer);
}

}  // namespace base
}  // namespace ibcheck
