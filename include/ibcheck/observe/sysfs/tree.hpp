#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "ibcheck/base/result.hpp"
#include "ibcheck/base/text.hpp"

namespace ibcheck::sysfs {

// A node's files: the live ones below "/", or a capture. Paths are relative to the root.
class Tree {
  public:
    explicit Tree(std::string root = "/");

    bool live() const { return live_; }

    // Trimmed. Nothing if it is absent or cannot be read, which sysfs makes ordinary.
    std::optional<std::string> read(const std::string& path, size_t limit = 1U << 20U) const;
    std::string text(const std::string& path) const { return read(path).value_or(""); }
    std::optional<uint64_t> number(const std::string& path, int base = 10) const {
        return parse_unsigned(text(path), base);
    }
    // Why a file that exists cannot be read, as an errno value. 0 if it can, or does not exist.
    int read_error(const std::string& path) const;
    // The little-endian number in four bytes of a file, of which a live tree reads no more.
    std::optional<uint32_t> word_at(const std::string& path, size_t offset) const;
    Result<std::vector<std::string>> list(const std::string& path) const;
    // As `list`, where an error can pass for an empty folder.
    std::vector<std::string> entries(const std::string& path) const { return list(path).value_or({}); }
    // The last part of a link's target, or empty.
    std::string link_name(const std::string& path) const;
    // All the parts of the target of a link to a folder.
    std::vector<std::string> link_parts(const std::string& path) const;
    bool exists(const std::string& path) const;
    uint64_t inode(const std::string& path) const;

    // For a fact that no file has. A live tree calls `ask`, and a capture keeps the answer at `path`.
    std::optional<std::string> recorded(const std::string& path,
                                        const std::function<std::optional<std::string>()>& ask) const;
    // For a file that needs a reader of its own: where it is, and what a capture is to keep of it. With no content,
    // that is a folder.
    std::string full(const std::string& path) const { return root_ + path; }
    void keep(const std::string& path, const std::optional<std::string>& content) const;

    // From now on, also writes whatever is looked at below `folder`, so that a capture holds all that a check reads.
    void copy_to(std::string folder) { copy_ = std::move(folder); }
    bool is_copied() const { return !copy_.empty(); }
    // The first failure to write the copy.
    const Status& copied() const { return copied_; }
    // Whether a read failed for want of memory or descriptors, so that what was seen cannot be trusted.
    bool starved() const { return starved_; }

  private:
    void note(const Error& error) const;

    std::string root_;
    bool live_;
    std::string copy_;
    mutable Status copied_;
    mutable bool starved_ = false;
};

}  // namespace ibcheck::sysfs
