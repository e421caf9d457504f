#include "ibcheck/base/file.hpp"

#include <fcntl.h>
#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>

#include "ibcheck/base/text.hpp"

namespace ibcheck {
inline namespace base {
namespace {

Status replace_through(const std::string& draft, const std::string& path, std::string_view text) {
    const Descriptor file(open(draft.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0644));
    if (!file) return system_error(path, errno);
    if (fchmod(file.get(), 0644) == 0 && write_all(file.get(), text) && rename(draft.c_str(), path.c_str()) == 0)
        return {};
    const int cause = errno;
    unlink(draft.c_str());
    return system_error(path, cause);
}

}  // namespace

Descriptor::~Descriptor() {
    if (number_ >= 0) close(number_);
}

bool may_exist(const std::string& path) {
    std::error_code error;
    return fs::exists(path, error) || error;
}

Result<std::string> read_file(const std::string& path, size_t limit) {
    const Descriptor file(openat(AT_FDCWD, path.c_str(), O_RDONLY | O_CLOEXEC));
    if (!file) return system_error(path, errno);
    std::string text;
    std::array<char, 4096> chunk{};
    while (text.size() <= limit) {
        const ssize_t length = read(file.get(), chunk.data(), chunk.size());
        if (length == 0) return text;
        if (length < 0 && errno != EINTR) return system_error(path, errno);
        if (length > 0) text.append(chunk.data(), static_cast<size_t>(length));
    }
    const bool whole_mebibytes = limit % (1U << 20U) == 0;
    const std::string size = whole_mebibytes ? std::to_string(limit >> 20U) + " MiB" : count_of(limit, "byte");
    return Error{path + ": larger than " + size, std::errc::file_too_large};
}

Status write_all(int descriptor, std::string_view text) {
    while (!text.empty()) {
        const ssize_t length = write(descriptor, text.data(), text.size());
        if (length < 0 && errno != EINTR) return system_error("write", errno);
        if (length > 0) text.remove_prefix(static_cast<size_t>(length));
    }
    return {};
}

Status replace_file(const std::string& path, std::string_view text) {
    return replace_through(path + ".new", path, text);
}

Status replace_shared_file(const std::string& path, std::string_view text) {
    return replace_through(path + ".new" + std::to_string(getpid()), path, text);
}

Status make_folders(const std::string& path) {
    std::error_code error;
    if (fs::is_directory(path, error)) return {};
    // A default ACL on the parent overrides the umask, and a StateDir that its group can write is refused.
    if (fs::create_directories(path, error)) fs::permissions(path, fs::perms(0755), error);
    return error ? system_error(path, error.value()) : Status{};
}

Result<std::vector<std::string>> list_folder(const std::string& path) {
    std::vector<std::string> entries;
    std::error_code error;
    for (fs::directory_iterator entry(path, error), end; entry != end; entry.increment(error)) {
        if (const std::string name = entry->path().filename(); name[0] != '.') entries.push_back(name);
    }
    const bool is_absent = error == std::errc::no_such_file_or_directory || error == std::errc::not_a_directory;
    if (error && !is_absent) return system_error(path, error.value());
    std::sort(entries.begin(), entries.end(), natural_less);
    return entries;
}

std::vector<std::string> match_paths(const std::string& pattern) {
    glob_t found{};
    std::vector<std::string> paths;
    if (glob(pattern.c_str(), 0, nullptr, &found) == 0) paths.assign(found.gl_pathv, found.gl_pathv + found.gl_pathc);
    globfree(&found);
    return paths;
}

}  // namespace base
}  // namespace ibcheck
