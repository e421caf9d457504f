#include "ibcheck/report/history/deduplicator.hpp"

#include <utility>

namespace ibcheck::report {

Fingerprint fingerprint_of_check(const Record& record) {
    return fingerprint(record.node, record.time.time_since_epoch().count(), name_of(record.event), record.job,
                       record.attempt, name_of(record.verdict), record.took.count());
}

std::optional<size_t> Deduplicator::note(Fingerprint thing, size_t mark) {
    if (const auto found = marks_.find(thing); found != marks_.end())
        return std::exchange(found->second, std::max(found->second, mark));
    overflowed_ = marks_.size() == limit_;
    if (!overflowed_) marks_.emplace(thing, mark);
    return std::nullopt;
}

std::pair<Fingerprint, bool> Deduplicator::note_shared(Fingerprint thing, WallTime time) {
    // MUNGE refuses clocks that are five minutes apart, so the members' records fall in the same span or the next.
    const auto span = static_cast<size_t>(time.time_since_epoch() / std::chrono::minutes(10));
    for (const Fingerprint name : {thing + span - 1, thing + span + 1}) {
        if (marks_.count(name) > 0) return {name, false};
    }
    return {thing + span, !note(thing + span)};
}

}  // namespace ibcheck::report
