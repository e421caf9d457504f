// Reads a file or a pipe through libarchive, so that it may be compressed, or be a tar or zip archive of such files.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "ibcheck/base/result.hpp"

namespace ibcheck::report {

// Gives the next bytes, which last until the next call. They are empty at the end.
using NextBytes = std::function<Result<std::string_view>()>;

struct InputFile {
    std::string path;  // for a file in an archive, its path there
    std::string name;  // for messages: "n1/records.jsonl in all.tar"
    bool in_archive = false;
    bool compressed = false;
    NextBytes next;
};

using VisitFile = std::function<Status(const InputFile&)>;
using SkipFile = std::function<void(const Error&)>;

// Visits the file at `path`, or standard input for "-". If that is an archive, it visits each file in it instead, and
// tells `skip` of each that fails and of damage to the archive. Any other failure is returned.
Status unpack(const std::string& path, const VisitFile& visit, const SkipFile& skip);

// Whether compressed data starts here, as it does in the middle of `cat` of a log and its rotated copies.
bool starts_compressed(std::string_view bytes);

}  // namespace ibcheck::report
