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

// When one end's own requests are acknowledged, if they ever are.
std::optional<Seconds> Model::first_success(const ModelPort& own, const ModelPort& peer, const ibcheck::Path& path,
                                            Seconds start) {
    for (int attempt = 0; attempt < 4; ++attempt) {
        const Seconds time = start + own.failure_time * attempt / 4;
        if (cable_carries(own, time) && cable_carries(peer, time) && delivers(own, peer, path, time) &&
            delivers(peer, own, path, time))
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

Seconds Model::step_limit(Seconds wanted) const {
    return std::clamp(std::min(wanted, left()), Seconds(0), Seconds(follows_up_ ? 9.3 : 4.65));
}

ibcheck::Round Model::exchange(const ibcheck::Pairs& pairs, Seconds limit) {
    limit = step_limit(limit);
    const std::vector<Seconds> starts = begin_step(limit);
    ibcheck::Round round{.began = now_};
    std::vector<Seconds> done = starts;
    for (const ibcheck::Pair& pair : pairs) {
        const std::array refs{pair.a, pair.b};
        const std::array passed_at{first_success(port(pair.a), port(pair.b), pair.path, starts[pair.a.member]),
                                   first_success(port(pair.b), port(pair.a), pair.path, starts[pair.b.member])};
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
    const auto& ports = member->ports;
    const auto port = std::find_if(ports.begin(), ports.end(), [&](const auto& one) { return one.name == name; });
    return {static_cast<size_t>(member - infos_.begin()), static_cast<size_t>(port - ports.begin())};
}

bool Model::broken_since(Seconds time, size_t members) const {
    const auto lasts = [&](const Span& span) { return span.to > std::max(time, span.from) && span.from < now_; };
    for (size_t member = 0; member < members; ++member) {
        if (any_in(ports_[member],
                   [&](const ModelPort& one) { return one.ailment != Ailment::None || lasts(one.unrouted); }))
            return true;
    }
    return is_miswired_ || !dead_links_.empty() || !isolated_.empty() || !hung_.empty() ||
           any_in(reroutes_, [&](const Reroute& reroute) { return lasts(reroute.span); });
}

std::vector<PortRef> Model::testable_dead_ports(size_t members) const {
    std::vector<PortRef> dead;
    for (size_t member = 0; member < members; ++member) {
        for (size_t index = 0; index < ports_[member].size(); ++index) {
            const ModelPort& own = ports_[member][index];
            if (!present(member) || !own.is_for_jobs() ||
                (own.ailment != Ailment::Dead && own.ailment != Ailment::OneWay))
                continue;
            bool partner = false;
            for (size_t other = 0; other < members; ++other) {
                const auto fits = [&](const ModelPort& one) { return one.fabric == own.fabric && one.is_for_jobs(); };
                partner = partner || (other != member && present(other) &&
                                      std::any_of(ports_[other].begin(), ports_[other].end(), fits));
            }
            if (partner) dead.push_back({member, index});
        }
    }
    return dead;
}

}  // namespace simulation
