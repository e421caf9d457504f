#include "ibcheck/model/pair_results.hpp"

#include <algorithm>

namespace ibcheck {

void Tally::add(const Pairs& pairs, const Round& round, Score Link::*which) {
    for (size_t i = 0; i < pairs.size(); ++i) {
        const Pair& pair = pairs[i];
        const Trial& trial = round.trials[i];
        const auto [entry, fresh] = links_.try_emplace(std::minmax(pair.a, pair.b));
        Link& link = entry->second;
        if (fresh) {
            link.pair = pair;
            by_port_[pair.a].push_back(&link);
            by_port_[pair.b].push_back(&link);
        }
        Score& score = link.*which;
        switch (trial.ending) {
            case Ending::Passed:
                ++score.passed;
                break;
            case Ending::Stalled:
                ++score.stalled;
                break;
            case Ending::Corrupt:
                ++score.corrupt;
                [[fallthrough]];
            case Ending::Unreachable:
                ++score.failed;
                link.detail = trial.detail;
                break;
            case Ending::Software:
                link.software = trial.detail;
                break;
            case Ending::Aborted:
                link.aborted = trial.detail;
                break;
        }
    }
}

const Link* Tally::link(PortRef a, PortRef b) const {
    const auto found = links_.find(std::minmax(a, b));
    return found == links_.end() ? nullptr : &found->second;
}

const std::vector<const Link*>& Tally::links_of(PortRef port) const {
    static const std::vector<const Link*> none;
    const auto found = by_port_.find(port);
    return found == by_port_.end() ? none : found->second;
}

unsigned Tally::passes(PortRef port) const {
    unsigned passed = 0;
    for (const Link* one : links_of(port)) passed += one->first.passed + one->second.passed;
    return passed;
}

bool Tally::suspect(PortRef port) const {
    const std::vector<const Link*>& all = links_of(port);
    return passes(port) == 0 && std::any_of(all.begin(), all.end(), [](const Link* one) { return one->troubled(); });
}

std::vector<PortRef> Tally::suspects() const {
    std::vector<PortRef> ports;
    for (const auto& entry : by_port_) {
        if (suspect(entry.first)) ports.push_back(entry.first);
    }
    return ports;
}

}  // namespace ibcheck
