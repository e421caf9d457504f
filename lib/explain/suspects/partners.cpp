#include "partners.hpp"

#include <algorithm>

#include "ibcheck/base/text.hpp"

namespace ibcheck::explain {
namespace {

constexpr size_t most_singles = 1U << 16U, most_names = 20'000, most_partners = 10'000, most_pairs = 1'000'000;

}  // namespace

void Partners::add(const std::string& name, const std::string& partner) {
    if (total_ >= most_pairs) return;
    const size_t hash = std::hash<std::string>()(partner);
    if (const auto entry = hashes_.find(name); entry != hashes_.end()) {
        if (entry->second.size() < most_partners && entry->second.insert(hash).second) ++total_;
        return;
    }
    if (singles_.size() == most_singles) singles_.clear();
    const size_t first = singles_.try_emplace(name, hash).first->second;
    if (first == hash || hashes_.size() == most_names) return;
    hashes_[name] = {first, hash};
    total_ += 2;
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
