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

}  // namespace

bool Fold::ByIdentity::operator()(const Event& a, const Event& b) const {
    return identity(a) < identity(b);
}

void Fold::add(const Event& event) {
    if (const auto same = places_.find(event); same != places_.end()) {
        ++events_[same->second].count;
        return;
    }
    size_t& kept = kept_[{event.cause, event.weight}];
    if (kept == most_kept) {
        ++omitted_;
        return;
    }
    ++kept;
    places_.emplace(event, events_.size());
    events_.push_back(event);
}

}  // namespace ibcheck::explain
