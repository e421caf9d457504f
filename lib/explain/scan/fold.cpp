#include "fold.hpp"

#include <tuple>

namespace ibcheck::explain {
namespace {

// For each cause, so that a flood of one cannot crowd out the first of another.
constexpr size_t most_kept = 250;

auto identity(const Event& event) {
    return std::tie(event.cause, event.weight, event.status, event.vendor_error, event.port, event.host, event.peer,
                    event.peer_address, event.device, event.detail, event.source);
}

size_t hash_of(const Event& event) {
    size_t hash = std::hash<const Cause*>()(event.cause);
    for (const auto& number : {event.status, event.vendor_error, event.port}) hash = hash * 8191 + number.value_or(0);
    for (const std::string* text : {&event.host, &event.peer, &event.peer_address, &event.device, &event.detail})
        hash = hash * 31 + (text->empty() ? 0 : std::hash<std::string>()(*text));
    return hash;
}

}  // namespace

void Fold::add(const Event& event) {
    const size_t hash = hash_of(event);
    for (auto [same, end] = by_hash_.equal_range(hash); same != end; ++same) {
        if (identity(events_[same->second]) != identity(event)) continue;
        ++events_[same->second].count;
        return;
    }
    size_t& kept = kept_[{event.cause, event.weight}];
    if (kept == most_kept) {
        ++omitted_;
        return;
    }
    ++kept;
    by_hash_.emplace(hash, events_.size());
    events_.push_back(event);
}

}  // namespace ibcheck::explain
