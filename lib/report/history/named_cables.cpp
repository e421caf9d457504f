#include "ibcheck/report/history/named_cables.hpp"

namespace ibcheck::report {
namespace {

constexpr size_t max_pairs = 32;
constexpr size_t least_of_dead_switch = 5;

bool is_same(const SwitchPort& a, const SwitchPort& b) {
    return !a.guid.empty() && a.guid == b.guid && a.port == b.port;
}

void merge(NamedCable& into, const NamedCable& other) {
    if (into.times.count == 0 || other.times.last > into.times.last) into.latest = other.latest;
    if (into.ends.empty() || (into.ends[1].guid.empty() && !other.ends[1].guid.empty())) into.ends = other.ends;
    const uint64_t count = into.times.count + other.times.count;
    into.times.add(other.times.first);
    into.times.add(other.times.last);
    into.times.count = count;
    for (const std::string& pair : other.pairs.names) into.pairs.add(pair, max_pairs);
    into.pairs.more = into.pairs.more || other.pairs.more;
}

// A spine that stays down is named from every leaf, and must not bury the other cables.
std::vector<NamedCable> with_dead_switches_folded(const std::vector<NamedCable>& cables) {
    const auto died_together = [](const NamedCable& a, const NamedCable& b) {
        return a.latest.code == code::fabric_uplinks.name && b.latest.code == a.latest.code &&
               a.ends[1].guid == b.ends[1].guid &&
               std::chrono::abs(a.times.last - b.times.last) <= std::chrono::hours(1);
    };
    std::vector<NamedCable> rows;
    for (const NamedCable& cable : cables) {
        const auto is_with = [&](const NamedCable& other) { return died_together(cable, other); };
        const auto row = std::find_if(rows.begin(), rows.end(), is_with);
        if (row != rows.end() && count_where(cables, is_with) >= least_of_dead_switch) {
            ++row->more_cables;
        } else {
            rows.push_back(cable);
        }
    }
    return rows;
}

}  // namespace

void NamedCables::add(const Finding& finding, WallTime time) {
    if (finding.between.size() != 2) return;
    const std::pair key(finding.between[0].guid, finding.between[0].port);
    if (by_near_end_.size() == max_cables && by_near_end_.count(key) == 0) {
        overflowed_ = true;
        return;
    }
    NamedCable cable{.latest = finding, .ends = finding.between, .times = {1, time, time}};
    const auto [a, b] = std::minmax(finding.node, finding.peer, natural_less);
    if (!finding.peer.empty()) cable.pairs.add(a + " - " + b, max_pairs);
    merge(by_near_end_[key], cable);
}

std::vector<NamedCable> NamedCables::ranked() const {
    std::vector<NamedCable> cables;
    for (const auto& entry : by_near_end_) {
        const NamedCable& one = entry.second;
        const auto known = std::find_if(cables.begin(), cables.end(), [&](const NamedCable& other) {
            return is_same(other.ends[1], one.ends[0]) || is_same(other.ends[0], one.ends[1]);
        });
        merge(known == cables.end() ? cables.emplace_back() : *known, one);
    }
    cables = with_dead_switches_folded(cables);
    std::stable_sort(cables.begin(), cables.end(),
                     [](const auto& a, const auto& b) { return a.times.count > b.times.count; });
    return cables;
}

}  // namespace ibcheck::report
