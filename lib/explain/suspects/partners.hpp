// With how many different others each name has failed, in bounded memory. A count can be too low, never too high.
#pragma once

#include <set>
#include <string>
#include <unordered_map>
#include <vector>

namespace ibcheck::explain {

class Partners {
  public:
    struct Count {
        std::string name;
        size_t partners;
    };

    void add(const std::string& name, const std::string& partner);
    // 0 for fewer than two.
    size_t of(const std::string& name) const;
    // Those with at least two partners and over half as many as the first, highest first.
    std::vector<Count> leaders() const;

  private:
    // A name that has failed with only one partner is not a suspect yet. These are forgotten when they grow too many.
    std::unordered_map<std::string, size_t> singles_;
    std::unordered_map<std::string, std::set<size_t>> hashes_;
    size_t total_ = 0;
};

}  // namespace ibcheck::explain
