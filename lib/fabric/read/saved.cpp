#include <fmt/core.h>
#include <re2/re2.h>

#include "ibcheck/report/read/unpack.hpp"
#include "lines.hpp"

namespace ibcheck::fabric {
namespace {

constexpr size_t max_saved_mib = 256;

Status append_file(std::string& text, const report::InputFile& file) {
    if (file.in_archive && (file.path == "[Content_Types].xml" || file.path == "mimetype"))
        return Error{file.name + " shows a workbook; save the sheet as CSV"};
    while (text.size() <= max_saved_mib << 20U) {
        const Result<std::string_view> bytes = file.next();
        if (!bytes) return bytes.error();
        if (bytes->empty()) return {};
        text += *bytes;
    }
    return Error{fmt::format("{} has over {} MiB", file.name, max_saved_mib)};
}

}  // namespace

Result<std::string> read_saved(const std::string& path) {
    std::string text;
    Status members;
    const auto visit = [&](const report::InputFile& file) { return append_file(text, file); };
    const auto skip = [&](const Error& error) { members = members ? error : members; };
    const Status read = report::unpack(path, visit, skip);
    if (!read || !members) return (read ? members : read).error();
    return text;
}

std::string plain_lines(std::string text) {
    // Without its zeros, UTF-16 reads as ASCII.
    erase_where(text, [](char letter) { return letter == '\0'; });
    static const RE2 unseen(R"(^\xff\xfe|^\xfe\xff|\xef\xbb\xbf|\x1b\[[0-?]*[@-~]|\x1b\][^\a\n]*\a|\x1b\(B|[\a\x08])",
                            RE2::Latin1);
    static const RE2 no_break_space(R"(\xc2\xa0)", RE2::Latin1);
    RE2::GlobalReplace(&text, unseen, "");
    RE2::GlobalReplace(&text, no_break_space, " ");
    // A carriage return ends a line only where nothing else does, as on an old Mac.
    if (!contains(text, "\n")) std::replace(text.begin(), text.end(), '\r', '\n');
    erase_where(text, [](char letter) { return letter == '\r'; });
    return std::move(text) + "\n";
}

Error error_at(size_t line, const std::string& cause) {
    return Error{printable(fmt::format("line {}: {}", line, cause))};
}

Result<Fabric> parse_plan(const std::string& text) {
    const std::string plain = plain_lines(text);
    if (has_dump(plain)) return parse_dump(plain);
    if (starts_as_binary(plain)) return Error{"it is not text; save the sheet as CSV"};
    return parse_cable_list(plain);
}

}  // namespace ibcheck::fabric
