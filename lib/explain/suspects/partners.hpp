// With how many different others each name has failed, in bounded memory. A count can be too low, never too high.
#pragma once

#include <cstdint>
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
    // A name that has failed with only one partner is not a suspect yet. It waits in a table of fixed size, where a
    // newcomer may displace it.
    struct Single {
        size_t name;
        uint32_t partner;
    };

    std::vector<Single> singles_;
    std::unordered_map<std::string, std::vector<uint32_t>> hashes_;  // each sorted
    size_t total_ = 0;
};

}  // namespace ibcheck::explain
