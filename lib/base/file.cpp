#include "ibcheck/base/file.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>

#include "ibcheck/base/text.hpp"

namespace ibcheck {
namespace {

Status replace_through(const std::string& draft, const std::string& path, std::string_view text) {
    const Descriptor file(open(draft.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0644));
    if (!file) return system_error(path, errno);
    if (fchmod(file.get(), 0644) == 0 && write_all(file.get(), text) && rename(draft.c_str(), path.c_str()) == 0) {
        return {};
    }
    const int cause = errno;
    unlink(draft.c_str());
    return system_error(path, cause);
}

}  // namespace

Descriptor::~Descriptor() {
    if (number_ >= 0) close(number_);
}

bool may_exist(const std::string& path) {
    return access(path.c_str(), F_OK) == 0 || (errno != ENOENT && errno != ENOTDIR);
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
    return Error{path + ": larger than " +
                 (whole_mebibytes ? std::to_string(limit >> 20U) + " MiB" : count_of(limit, "byte"))};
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
    if (access(path.c_str(), F_OK) == 0) return {};
    if (folder_of(path) != path) {
        if (Status parent = make_folders(folder_of(path)); !parent) return parent;
    }
    if (mkdir(path.c_str(), 0755) != 0 && errno != EEXIST) return system_error(path, errno);
    return {};
}

Result<std::vector<std::string>> list_folder(const std::string& path) {
    std::vector<std::string> entries;
    const int descriptor = openat(AT_FDCWD, path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor < 0 && (errno == ENOENT || errno == ENOTDIR)) return entries;
    if (descriptor < 0) return system_error(path, errno);
    const std::unique_ptr<DIR, int (*)(DIR*)> folder(fdopendir(descriptor), closedir);
    if (!folder) {
        const Descriptor unused(descriptor);
        return system_error(path, errno);
    }
    while (const dirent* entry = readdir(folder.get())) {
        if (entry->d_name[0] != '.') entries.emplace_back(entry->d_name);
    }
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

std::string folder_of(const std::string& path) {
    const size_t slash = path.rfind('/');
    return slash == std::string::npos ? "." : path.substr(0, std::max<size_t>(slash, 1));
}

std::string base_name(const std::string& path) {
    return path.substr(path.rfind('/') + 1);
}

}  // namespace ibcheck
