#include "ibcheck/observe/sysfs/tree.hpp"

#include <endian.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "ibcheck/base/file.hpp"
#include "ibcheck/base/text.hpp"

namespace ibcheck::sysfs {
namespace {

// A capture has no links, so that it survives any archiver: a link that is only followed becomes a folder, and one
// whose name is wanted leaves that name in a file with this ending.
constexpr const char* link_suffix = ".link";

}  // namespace

Tree::Tree(std::string root) : root_(std::move(root)), live_(root_ == "/") {
    if (!ends_with(root_, "/")) root_ += '/';
}

void Tree::note(const Error& error) const {
    constexpr std::array shortages{std::errc::not_enough_memory, std::errc::too_many_files_open,
                                   std::errc::too_many_files_open_in_system};
    if (std::count(shortages.begin(), shortages.end(), error.kind) > 0) starved_ = true;
}

void Tree::keep(const std::string& path, const std::optional<std::string>& content) const {
    if (copy_.empty() || !copied_) return;
    const std::string target = copy_ + "/" + path;
    copied_ = make_folders(content ? fs::path(target).parent_path().string() : target);
    if (copied_ && content) copied_ = replace_file(target, *content);
}

std::optional<std::string> Tree::read(const std::string& path, size_t limit) const {
    const Result<std::string> content = read_file(full(path), limit);
    if (!content) {
        note(content.error());
        return std::nullopt;
    }
    keep(path, *content);
    return std::string(trim(*content));
}

// A capture has a folder in its place, which cannot be read either.
int Tree::read_error(const std::string& path) const {
    const Result<std::string> content = read_file(full(path), 1U << 20U);
    if (content) return 0;
    const std::errc kind = content.error().kind;
    if (kind == std::errc::no_such_file_or_directory || kind == std::errc::not_a_directory) return 0;
    note(content.error());
    keep(path, std::nullopt);
    return kind == std::errc::file_too_large ? 0 : static_cast<int>(kind);
}

std::optional<uint32_t> Tree::word_at(const std::string& path, size_t offset) const {
    if (!copy_.empty() && !may_exist(copy_ + "/" + path)) (void)read(path);
    const Descriptor file(open(full(path).c_str(), O_RDONLY | O_CLOEXEC));
    uint32_t word = 0;
    if (!file || pread(file.get(), &word, sizeof word, static_cast<off_t>(offset)) != sizeof word) return std::nullopt;
    return le32toh(word);
}

std::optional<std::string> Tree::recorded(const std::string& path,
                                          const std::function<std::optional<std::string>()>& ask) const {
    if (!live_) return read(path);
    std::optional<std::string> answer = ask();
    if (answer) keep(path, answer);
    return answer;
}

Result<std::vector<std::string>> Tree::list(const std::string& path) const {
    Result<std::vector<std::string>> names = list_folder(full(path));
    if (!names) note(names.error());
    if (!copy_.empty() && names && !names->empty()) keep(path, std::nullopt);
    return names;
}

std::string Tree::link_name(const std::string& path) const {
    std::error_code error;
    std::vector<std::string> parts = split(fs::read_symlink(full(path), error).string(), "/");
    if (!parts.empty() && parts.back() == "..") parts = split(fs::canonical(full(path), error).string(), "/");
    if (parts.empty()) return live_ ? "" : text(path + link_suffix);
    keep(path + link_suffix, parts.back() + "\n");
    return parts.back();
}

std::vector<std::string> Tree::link_parts(const std::string& path) const {
    const std::string kept = path + "/path" + link_suffix;
    std::error_code error;
    const std::string target = fs::read_symlink(full(path), error).string();
    if (!target.empty()) keep(kept, target + "\n");
    return split(target.empty() && !live_ ? text(kept) : target, "/");
}

bool Tree::exists(const std::string& path) const {
    struct stat status {};
    if (stat(full(path).c_str(), &status) != 0) {
        note(system_error(path, errno));
        return false;
    }
    if (!copy_.empty() && !may_exist(copy_ + "/" + path))
        keep(path, S_ISDIR(status.st_mode) ? std::nullopt : std::optional<std::string>(""));
    return true;
}

uint64_t Tree::inode(const std::string& path) const {
    struct stat status {};
    return stat(full(path).c_str(), &status) == 0 ? status.st_ino : 0;
}

}  // namespace ibcheck::sysfs
