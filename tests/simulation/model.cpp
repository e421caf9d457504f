#include "model.hpp"

#include <algorithm>
#include <cmath>

namespace simulation {

using ibcheck::any_in;
using ibcheck::ExchangeStatus;

bool Model::cable_carries(const ModelPort& own, Seconds time) {
    if (own.ailment == Ailment::Bursty) {
        const auto [burst, fresh] = bursts_.try_emplace({own.lid, std::lround(time / own.burst)});
        if (fresh) burst->second = chance(own.loss);
        return !burst->second;
    }
    if (own.ailment == Ailment::Lossy) return !chance(own.loss);
    return own.ailment != Ailment::Dead && own.ailment != Ailment::OneWay;
}

// Routes go by destination LID, as a subnet manager lays them. Adaptive routing takes any spine, each time anew.
bool Model::routes(int from_leaf, int to_leaf, unsigned lid, Seconds time, bool adaptive) {
    if (from_leaf % 2 != to_leaf % 2 || hung_.count(from_leaf) + hung_.count(to_leaf) > 0) return false;
    const unsigned spine = adaptive ? static_cast<unsigned>(below(spines_)) : lid % spines_;
    const bool rerouting = any_in(reroutes_, [&](const Reroute& reroute) {
        const bool crosses = from_leaf != to_leaf && (reroute.spine < 0 || reroute.spine == static_cast<int>(spine));
        return reroute.span.covers(time) && (reroute.everywhere || crosses);
    });
    if (rerouting || from_leaf == to_leaf) return !rerouting;
    return isolated_.count(from_leaf) + isolated_.count(to_leaf) + dead_links_.count({from_leaf, spine}) +
               dead_links_.count({to_leaf, spine}) ==
           0;
}

bool Model::delivers(const ModelPort& from, const ModelPort& to, Seconds time) {
    const bool stale = to.moves_at && time >= *to.moves_at && to.address_read_at < *to.moves_at;
    return !stale && !to.unrouted.covers(time) && !(from.limited && to.limited) &&
           routes(from.leaf, to.leaf, to.lid, time, adaptive_);
}

// When one end's own requests are acknowledged, if they ever are.
std::optional<Seconds> Model::first_success(const ModelPort& own, const ModelPort& peer, Seconds start) {
    for (int attempt = 0; attempt < 4; ++attempt) {
        const Seconds time = start + own.failure_time * attempt / 4;
        if (cable_carries(own, time) && cable_carries(peer, time) && delivers(own, peer, time) &&
            delivers(peer, own, time))
            return time;
    }
    return std::nullopt;
}

// When each member begins its part. One that is too late is dropped.
std::vector<Seconds> Model::begin_step(Seconds limit) {
    ++steps_;
    for (const auto& [member, step] : dies_in_step_) {
        if (step == steps_) gone_.insert(member);
    }
    std::vector<Seconds> starts(ports_.size(), now_ += Seconds(0.02));
    for (const auto& [member, longest] : starved_) {
        starts[member] += longest * between(0, 1);
        if (starts[member] - now_ > limit + Seconds(0.7)) gone_.insert(member);
    }
    return starts;
}

ibcheck::Round Model::exchange(const ibcheck::Pairs& pairs, Seconds limit) {
    limit = std::clamp(std::min(limit, left()), Seconds(0), Seconds(follows_up_ ? 9.3 : 4.65));
    const std::vector<Seconds> starts = begin_step(limit);
    ibcheck::Round round{.began = now_};
    std::vector<Seconds> done = starts;
    for (const ibcheck::Pair& pair : pairs) {
        const std::array refs{pair.a, pair.b};
        const std::array passed_at{first_success(port(pair.a), port(pair.b), starts[pair.a.member]),
                                   first_success(port(pair.b), port(pair.a), starts[pair.b.member])};
        const bool corrupts = any_in(refs, [&](PortRef ref) { return port(ref).ailment == Ailment::Corrupting; });
        std::array<ExchangeStatus, 2> ends{};
        for (size_t i = 0; i < 2; ++i) {
            const Seconds start = starts[refs.at(i).member];
            // An end also waits for the other's SEND.
            const Seconds ends_at = !passed_at.at(i)
                                        ? start + port(refs.at(i)).failure_time
                                        : std::max(*passed_at.at(i), passed_at.at(1 - i).value_or(Seconds::max()));
            ends.at(i) = ends_at > start + limit ? ExchangeStatus::Stalled
                         : !passed_at.at(i)      ? ExchangeStatus::Unreachable
                         : corrupts              ? ExchangeStatus::Corrupt
                                                 : ExchangeStatus::Passed;
            done[refs.at(i).member] = std::max(done[refs.at(i).member], std::min(ends_at, start + limit));
        }
        const auto [best, worst] = std::minmax(ends[0], ends[1]);
        const bool one_is_enough = pair.is_brief && worst == ExchangeStatus::Stalled;
        round.results.push_back({one_is_enough ? best : worst});
    }
    const Seconds closing = now_ + limit + Seconds(0.7);
    for (size_t member = 0; member < done.size(); ++member) {
        if (!present(member)) continue;
        if (done[member] > closing) gone_.insert(member);
        now_ = std::max(now_, std::min(done[member], closing));
    }
    for (size_t i = 0; i < pairs.size(); ++i) {
        if (!present(pairs[i].a.member) || !present(pairs[i].b.member)) round.results[i] = {};
    }
    return round;
}

bool Model::wait_until(Seconds time) {
    if (std::max(time, now_) + Seconds(1.5) > end_) return false;
    now_ = std::max(time, now_);
    return true;
}

PortRef Model::find(const std::string& node, const std::string& name) const {
    const auto member = std::find_if(infos_.begin(), infos_.end(), [&](const auto& one) { return one.node == node; });
    return {static_cast<size_t>(member - infos_.begin()), std::stoul(name)};
}

bool Model::broken_since(Seconds time, size_t members) const {
    const auto lasts = [&](const Span& span) { return span.to > std::max(time, span.from) && span.from < now_; };
    for (size_t member = 0; member < members; ++member) {
        if (any_in(ports_[member],
                   [&](const ModelPort& one) { return one.ailment != Ailment::None || lasts(one.unrouted); }))
            return true;
    }
    // A job on two fabrics that nothing tells apart has nodes that cannot talk.
    if (site_.two_fabrics && knowledge == Knowledge::Unknown) return true;
    return !dead_links_.empty() || !isolated_.empty() || !hung_.empty() ||
           any_in(reroutes_, [&](const Reroute& reroute) { return lasts(reroute.span); });
}

std::vector<PortRef> Model::testable_dead_ports(size_t members) const {
    std::vector<PortRef> dead;
    for (size_t member = 0; member < members; ++member) {
        for (size_t index = 0; index < ports_[member].size(); ++index) {
            const ModelPort& own = ports_[member][index];
            if (!present(member) || own.limited || (own.ailment != Ailment::Dead && own.ailment != Ailment::OneWay))
                continue;
            bool partner = false;
            for (size_t other = 0; other < members; ++other) {
                const auto fits = [&](const ModelPort& one) { return one.fabric == own.fabric && !one.limited; };
                partner = partner || (other != member && present(other) &&
                                      std::any_of(ports_[other].begin(), ports_[other].end(), fits));
            }
            if (partner) dead.push_back({member, index});
        }
    }
    return dead;
}

}  // namespace simulation
