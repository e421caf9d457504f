// Remembers what has been counted, at eight bytes a thing and in at most 64 MiB.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "ibcheck/model/record.hpp"

namespace ibcheck {

class Fingerprint {
  public:
    template <class... Parts>
    static Fingerprint of(const Parts&... parts) {
        Fingerprint print;
        (print.mix(parts), ...);
        return print;
    }
    // The same for a record and for its copy in syslog, which may have lost findings and changes.
    static Fingerprint of_check(const Record& record);

    uint64_t value() const { return value_; }

  private:
    void mix(uint64_t number);
    void mix(Fingerprint other) { mix(other.value_); }
    void mix(std::string_view text) { mix(std::hash<std::string_view>()(text)); }

    uint64_t value_ = 0;
};

class Deduplicator {
  public:
    static constexpr unsigned max_mark = 4094;

    // The highest mark that the thing was given before, or nothing if it is new.
    std::optional<unsigned> note(Fingerprint thing, size_t mark = 0);
    // For what several members of a job record, each by its own clock. Job ids recur, so time still counts.
    // Gives the name under which it was first noted, and whether that was now.
    std::pair<Fingerprint, bool> note_shared(Fingerprint thing, WallTime time);
    // Whether something could not be remembered, and so may have been counted again.
    bool overflowed() const { return overflowed_; }

  private:
    // Open addressing. Each grows by itself, so that growing never needs twice the whole.
    struct Shard {
        std::vector<uint64_t> slots = std::vector<uint64_t>(16);
        size_t used = 0;

        uint64_t& slot_for(uint64_t key);
        bool make_room();
    };
    Shard& shard_for(Fingerprint thing) { return shards_.at(thing.value() % shards_.size()); }

    std::array<Shard, 256> shards_;
    bool overflowed_ = false;
};

}  // namespace ibcheck
