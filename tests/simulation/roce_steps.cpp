// The steps of a RoCE check. A round resolves its addresses first, and every pair waits for the slowest.
#include "roce.hpp"

namespace simulation {
namespace {

// 0 for the gateway.
unsigned next_hop(const ModelPort& own, const ModelPort& peer) {
    return own.subnet == peer.subnet ? peer.lid : 0;
}

}  // namespace

using ibcheck::ExchangeStatus;

// ARP has no label, so between two hosts it always takes the same path. Another subnet needs only the gateway.
bool Roce::carries_arp(const ModelPort& own, const ModelPort& peer, Seconds time) const {
    if (own.subnet != peer.subnet) return forwards(own, own, 0, 0, time);
    return forwards(own, peer, 0, 0, time) && forwards(peer, own, 0, 0, time);
}

bool Roce::knows_next_hop(const ModelPort& own, const ModelPort& peer) const {
    const unsigned hop = next_hop(own, peer);
    const bool was_known = static_cast<double>(hash(own.lid, hop, 1U << 30U) % 100) < 100 * cached_;
    return (was_known && (hop == 0 || own.fabric == peer.fabric)) || resolved_.count({own.lid, hop}) > 0;
}

Roce::Resolution Roce::resolve(const ModelPort& own, const ModelPort& peer, bool is_brief) {
    const bool is_routed = own.subnet != peer.subnet;
    if (is_routed && own.lacks_route) return {ExchangeStatus::NoRoute, Seconds(1)};
    if (knows_next_hop(own, peer)) return {};
    const int tries = is_brief ? 1 : 2;
    for (int attempt = 0; attempt < tries; ++attempt) {
        const Seconds time = now_ + Seconds(attempt);
        if (!cable_carries(own, time) || (!is_routed && !cable_carries(peer, time)) || !carries_arp(own, peer, time))
            continue;
        resolved_.emplace(own.lid, next_hop(own, peer));
        return {ExchangeStatus::Passed, Seconds(attempt)};
    }
    return {ExchangeStatus::Unreachable, Seconds(tries)};
}

ibcheck::Round Roce::exchange(const ibcheck::Pairs& pairs, Seconds limit) {
    now_ += Seconds(0.04);
    const Seconds patience = step_limit(left());
    ibcheck::Round round{.began = now_};
    // All the flows of a pair share one answer.
    std::map<std::pair<PortRef, PortRef>, Resolution> answers;
    Seconds slowest{0};
    const auto connect = [&](PortRef own, PortRef peer, bool is_brief) {
        const auto [answer, fresh] = answers.try_emplace({own, peer});
        if (fresh) answer->second = resolve(port(own), port(peer), is_brief);
        slowest = std::max(slowest, std::min(answer->second.took, patience));
        return answer->second.took > patience ? ExchangeStatus::Stalled : answer->second.status;
    };
    ibcheck::Pairs going;
    for (const ibcheck::Pair& pair : pairs) {
        const bool both_came = present(pair.a.member) && present(pair.b.member);
        const ExchangeStatus a = both_came ? connect(pair.a, pair.b, pair.is_brief) : ExchangeStatus::Aborted;
        const ExchangeStatus b = both_came ? connect(pair.b, pair.a, pair.is_brief) : ExchangeStatus::Aborted;
        round.results.push_back(ibcheck::ExchangeResult{.status = std::max(a, b), .is_from_b = b > a});
        if (std::max(a, b) != ExchangeStatus::Passed) continue;
        going.emplace_back(pair).path.flow_label |= static_cast<uint32_t>(1 + below(4095)) << 20U;
    }
    now_ += slowest;
    const ibcheck::Round ran = Model::exchange(going, limit);
    auto next = ran.results.begin();
    for (size_t i = 0; i < pairs.size(); ++i) {
        if (round.results[i].status == ExchangeStatus::Passed) round.results[i] = *next++;
        if (!present(pairs[i].a.member) || !present(pairs[i].b.member)) round.results[i] = {};
    }
    return round;
}

ibcheck::pairtest::Addresses Roce::read_addresses() {
    const Seconds patience = step_limit(Seconds(1.5));
    const std::vector<Seconds> starts = begin_step(patience);
    const Seconds closing = now_ + patience + Seconds(0.7);
    ibcheck::pairtest::Addresses addresses;
    for (PortRef ref; ref.member < ports_.size(); ++ref.member) {
        for (ref.port = 0; present(ref.member) && ref.port < ports_[ref.member].size(); ++ref.port)
            addresses.steady.insert(addresses.steady.end(), ref);
        now_ = std::max(now_, std::min(starts[ref.member], closing));
    }
    return addresses;
}

std::vector<bool> Roce::ping(const std::vector<ibcheck::pairtest::Ping>& pings) {
    return std::vector<bool>(pings.size());
}

}  // namespace simulation
