#include "ibcheck/report/history/named_cables.hpp"

namespace ibcheck::report {
namespace {

constexpr size_t max_pairs = 32;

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

}  // namespace

void NamedCables::add(const Finding& finding, WallTime time) {
    if (finding.code != code::path_cable.name || finding.between.size() != 2) return;
    const std::pair key(finding.between[0].guid, finding.between[0].port);
    if (by_near_end_.size() == max_cables && by_near_end_.count(key) == 0) {
        overflowed_ = true;
        return;
    }
    const auto [a, b] = std::minmax(finding.node, finding.peer, natural_less);
    merge(by_near_end_[key],
          {.latest = finding, .ends = finding.between, .times = {1, time, time}, .pairs = {{a + " - " + b}}});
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
    std::stable_sort(cables.begin(), cables.end(),
                     [](const auto& a, const auto& b) { return a.times.count > b.times.count; });
    return cables;
}

}  // namespace ibcheck::report
