#include "ibcheck/model/pair_results.hpp"

#include <algorithm>

namespace ibcheck {
inline namespace model {

void PairResults::add(const Pairs& pairs, const Round& round, Score PairResult::*which) {
    for (size_t i = 0; i < pairs.size(); ++i) {
        const Pair& pair = pairs[i];
        const ExchangeResult& result = round.results[i];
        const auto [entry, fresh] = pairs_.try_emplace(std::minmax(pair.a, pair.b));
        PairResult& tested = entry->second;
        if (fresh) {
            tested.pair = pair;
            by_port_[pair.a].push_back(&tested);
            by_port_[pair.b].push_back(&tested);
        }
        Score& score = tested.*which;
        switch (result.status) {
            case ExchangeStatus::Passed:
                ++score.passed;
                break;
            case ExchangeStatus::Stalled:
                ++score.stalled;
                break;
            case ExchangeStatus::Corrupt:
                ++score.corrupt;
                [[fallthrough]];
            case ExchangeStatus::Unreachable:
                ++score.failed;
                tested.detail = result.detail;
                break;
            case ExchangeStatus::Software:
                tested.software = result.detail;
                break;
            case ExchangeStatus::Aborted:
                tested.aborted = result.detail;
                break;
        }
    }
}

const PairResult* PairResults::between(PortRef a, PortRef b) const {
    const auto found = pairs_.find(std::minmax(a, b));
    return found == pairs_.end() ? nullptr : &found->second;
}

const std::vector<const PairResult*>& PairResults::pairs_of(PortRef port) const {
    static const std::vector<const PairResult*> none;
    const auto found = by_port_.find(port);
    return found == by_port_.end() ? none : found->second;
}

unsigned PairResults::passes(PortRef port) const {
    unsigned passed = 0;
    for (const PairResult* one : pairs_of(port)) passed += one->first.passed + one->second.passed;
    return passed;
}

bool PairResults::suspect(PortRef port) const {
    return passes(port) == 0 && any_in(pairs_of(port), [](const PairResult* one) { return one->troubled(); });
}

std::vector<PortRef> PairResults::suspects() const {
    std::vector<PortRef> ports;
    for (const auto& entry : by_port_) {
        if (suspect(entry.first)) ports.push_back(entry.first);
    }
    return ports;
}

}  // namespace model
}  // namespace ibcheck
