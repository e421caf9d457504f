#include "ibcheck/model/pair_results.hpp"

#include <algorithm>

namespace ibcheck {
inline namespace model {

namespace {

void add_to_score(Score& score, ExchangeStatus status) {
    if (status == ExchangeStatus::Passed) ++score.passed;
    if (status == ExchangeStatus::Stalled) ++score.stalled;
    if (status == ExchangeStatus::Corrupt) ++score.corrupt;
    if (status == ExchangeStatus::Corrupt || status == ExchangeStatus::Unreachable) ++score.failed;
}

}  // namespace

void PairResults::add(const Pairs& pairs, const Round& round, Score Scores::*which) {
    for (size_t i = 0; i < pairs.size(); ++i) {
        const Pair& pair = pairs[i];
        const ExchangeResult& result = round.results[i];
        const auto [entry, fresh] = pairs_.try_emplace(std::minmax(pair.a, pair.b));
        PairResult& tested = entry->second;
        if (fresh) {
            tested.pair = pair;
            for (const auto& [member, port] : {pair.a, pair.b}) {
                by_port_.resize(std::max(by_port_.size(), member + 1));
                by_port_[member].resize(std::max(by_port_[member].size(), port + 1));
                by_port_[member][port].push_back(&tested);
            }
        }
        const ExchangeStatus status = result.status;
        if (pair.path.mtu != 0) {
            tested.small_mtu = pair.path.mtu;
            add_to_score(tested.small, status);
            continue;
        }
        add_to_score(tested.*which, status);
        if (pair.path.flow_label != 0) add_to_score(tested.flows[pair.path.flow_label].*which, status);
        if (status >= ExchangeStatus::Unreachable && status <= ExchangeStatus::Corrupt) tested.detail = result.detail;
        if (status == ExchangeStatus::NoRoute) tested.unrouted = result.is_from_b ? pair.b : pair.a;
        if (status == ExchangeStatus::Software) tested.software = result.detail;
        if (status == ExchangeStatus::Aborted) tested.aborted = result.detail;
    }
}

void PairResults::note_moved(PortRef port) {
    for (auto& [ends, tested] : pairs_) {
        if (!(ends.first == port || ends.second == port)) continue;
        tested.stale = true;
        tested.second.failed = tested.second.corrupt = 0;
        tested.flows.clear();
    }
}

const PairResult* PairResults::between(PortRef a, PortRef b) const {
    const auto found = pairs_.find(std::minmax(a, b));
    return found == pairs_.end() ? nullptr : &found->second;
}

const std::vector<const PairResult*>& PairResults::pairs_of(PortRef port) const {
    static const std::vector<const PairResult*> none;
    const bool known = port.member < by_port_.size() && port.port < by_port_[port.member].size();
    return known ? by_port_[port.member][port.port] : none;
}

unsigned PairResults::passes(PortRef port) const {
    unsigned passed = 0;
    for (const PairResult* one : pairs_of(port)) passed += one->passes();
    return passed;
}

bool PairResults::suspect(PortRef port) const {
    return passes(port) == 0 && any_in(pairs_of(port), [](const PairResult* one) { return one->troubled(); });
}

std::vector<PortRef> PairResults::suspects() const {
    std::vector<PortRef> ports;
    for (PortRef ref; ref.member < by_port_.size(); ++ref.member) {
        for (ref.port = 0; ref.port < by_port_[ref.member].size(); ++ref.port) {
            if (suspect(ref)) ports.push_back(ref);
        }
    }
    return ports;
}

}  // namespace model
}  // namespace ibcheck
