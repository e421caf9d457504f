#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "ibcheck/base/result.hpp"

namespace ibcheck {
inline namespace base {

namespace fs = std::filesystem;

// Owns a file descriptor.
class Descriptor {
  public:
    explicit Descriptor(int number = -1) : number_(number) {}
    Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
    Descriptor& operator=(Descriptor&& other) noexcept {
        std::swap(number_, other.number_);
        return *this;
    }
    ~Descriptor();

    explicit operator bool() const { return number_ >= 0; }
    int get() const { return number_; }

  private:
    int number_;
};

// False only when the path is known to be absent, so that a resource error is never taken for a missing file.
bool may_exist(const std::string& path);

// A file longer than `limit` bytes is an error, and is not read to its end.
Result<std::string> read_file(const std::string& path, size_t limit);
Status write_all(int descriptor, std::string_view text);
// A reader sees the old content or the new, whenever the writer dies. One writer at a time.
Status replace_file(const std::string& path, std::string_view text);
// The same for writers that hold no lock.
Status replace_shared_file(const std::string& path, std::string_view text);
Status make_folders(const std::string& path);
// The names in a folder, in natural order. An absent folder is empty.
Result<std::vector<std::string>> list_folder(const std::string& path);
std::vector<std::string> match_paths(const std::string& pattern);

}  // namespace base
}  // namespace ibcheck
