#include "ibcheck/report/history/deduplicator.hpp"

#include <algorithm>
#include <utility>

namespace ibcheck {
namespace {

// A slot holds the top of a fingerprint, and below it the mark plus one. Zero is free.
constexpr unsigned mark_bits = 12;
constexpr uint64_t mark_mask = (uint64_t{1} << mark_bits) - 1;
constexpr size_t max_slots = 1U << 15U;

}  // namespace

// The finaliser of SplitMix64.
void Fingerprint::mix(uint64_t number) {
    value_ = (value_ ^ number) + 0x9e3779b97f4a7c15;
    value_ = (value_ ^ value_ >> 30U) * 0xbf58476d1ce4e5b9;
    value_ = (value_ ^ value_ >> 27U) * 0x94d049bb133111eb;
    value_ ^= value_ >> 31U;
}

Fingerprint Fingerprint::of_check(const Record& record) {
    return of(record.node, static_cast<uint64_t>(record.time.time_since_epoch().count()), name_of(record.event),
              record.job, record.attempt, name_of(record.verdict), std::hash<double>()(record.took.count()));
}

uint64_t& Deduplicator::Shard::slot_for(uint64_t key) {
    for (size_t i = key >> mark_bits;; ++i) {
        uint64_t& slot = slots[i & (slots.size() - 1)];
        if (slot == 0 || (slot ^ key) <= mark_mask) return slot;
    }
}

bool Deduplicator::Shard::make_room() {
    if (used < slots.size() / 8 * 7) return true;
    if (slots.size() == max_slots) return false;
    for (const uint64_t slot : std::exchange(slots, std::vector<uint64_t>(slots.size() * 2))) {
        if (slot != 0) slot_for(slot) = slot;
    }
    return true;
}

std::optional<unsigned> Deduplicator::note(Fingerprint thing, size_t mark) {
    Shard& shard = shard_for(thing);
    const uint64_t marked = (thing.value() & ~mark_mask) | (std::min<size_t>(mark, max_mark) + 1);
    if (uint64_t& slot = shard.slot_for(marked); slot != 0)
        return static_cast<unsigned>(std::exchange(slot, std::max(slot, marked)) & mark_mask) - 1;
    if (shard.make_room()) {
        shard.slot_for(marked) = marked;
        ++shard.used;
    } else {
        overflowed_ = true;
    }
    return std::nullopt;
}

std::pair<Fingerprint, bool> Deduplicator::note_shared(Fingerprint thing, WallTime time) {
    // MUNGE refuses clocks that are five minutes apart, so the members' records fall in the same span or the next.
    const auto span = static_cast<uint64_t>(time.time_since_epoch() / std::chrono::minutes(10));
    for (const uint64_t neighbour : {span - 1, span + 1}) {
        const Fingerprint name = Fingerprint::of(thing, neighbour);
        if (shard_for(name).slot_for(name.value()) != 0) return {name, false};
    }
    const Fingerprint name = Fingerprint::of(thing, span);
    return {name, !note(name)};
}

}  // namespace ibcheck
