#include "partners.hpp"

#include <algorithm>

#include "ibcheck/base/text.hpp"

namespace ibcheck::explain {
namespace {

constexpr size_t most_singles = 1U << 16U, most_names = 20'000, most_partners = 10'000, most_pairs = 1'000'000;

}  // namespace

void Partners::add(const std::string& name, const std::string& partner) {
    if (total_ >= most_pairs) return;
    const std::hash<std::string> hash_of;
    const auto hash = static_cast<uint32_t>(hash_of(partner));
    const auto entry = hashes_.find(name);
    if (entry == hashes_.end()) {
        singles_.resize(most_singles);
        const size_t key = hash_of(name);
        Single& single = singles_[key % most_singles];
        if (single.name != key) single = {key, hash};
        if (single.partner == hash || hashes_.size() == most_names) return;
        hashes_[name] = {std::min(hash, single.partner), std::max(hash, single.partner)};
        total_ += 2;
        return;
    }
    std::vector<uint32_t>& hashes = entry->second;
    if (hashes.size() == most_partners) return;
    const auto place = std::lower_bound(hashes.begin(), hashes.end(), hash);
    if (place != hashes.end() && *place == hash) return;
    hashes.insert(place, hash);
    ++total_;
}

size_t Partners::of(const std::string& name) const {
    const auto entry = hashes_.find(name);
    return entry == hashes_.end() ? 0 : entry->second.size();
}

std::vector<Partners::Count> Partners::leaders() const {
    size_t top = 0;
    for (const auto& [name, hashes] : hashes_) top = std::max(top, hashes.size());
    std::vector<Count> counts;
    for (const auto& [name, hashes] : hashes_) {
        if (2 * hashes.size() > top) counts.push_back({name, hashes.size()});
    }
    std::sort(counts.begin(), counts.end(), [](const Count& a, const Count& b) {
        return a.partners != b.partners ? a.partners > b.partners : natural_less(a.name, b.name);
    });
    return counts;
}

}  // namespace ibcheck::explain
