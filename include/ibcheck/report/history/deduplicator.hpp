#pragma once

#include <fmt/format.h>

#include <unordered_map>

#include "ibcheck/model/record.hpp"

namespace ibcheck::report {

// A 64-bit hash of its parts, so that a million of them take little memory.
using Fingerprint = size_t;

template <class... Parts>
Fingerprint fingerprint(const Parts&... parts) {
    std::string text;
    ((text += fmt::to_string(parts), text += '\0'), ...);
    return std::hash<std::string>()(text);
}

// The same for a record and for its copy in syslog, which may have lost findings and changes.
Fingerprint fingerprint_of_check(const Record& record);

// Remembers what has been counted.
class Deduplicator {
  public:
    explicit Deduplicator(size_t limit = 4'000'000) : limit_(limit) {}

    // The highest mark that the thing was given before, or nothing if it is new.
    std::optional<size_t> note(Fingerprint thing, size_t mark = 0);
    // For what several members of a job record, each by its own clock. Job ids recur, so time still counts.
    // Gives the name under which it was first noted, and whether that was now.
    std::pair<Fingerprint, bool> note_shared(Fingerprint thing, WallTime time);
    // Whether something could not be remembered, and so may have been counted again.
    bool overflowed() const { return overflowed_; }

  private:
    size_t limit_;
    std::unordered_map<Fingerprint, size_t> marks_;
    bool overflowed_ = false;
};

}  // namespace ibcheck::report
