#include "model.hpp"

#include <algorithm>

namespace simulation {

using ibcheck::ExchangeStatus;

bool Model::delivers(const ModelPort& from, const ModelPort& to) const {
    if (from.ailment == Ailment::Dead || to.ailment == Ailment::Dead || from.ailment == Ailment::OneWay) return false;
    if (from.fabric != to.fabric || (from.limited && to.limited) || hung_.count(from.leaf) + hung_.count(to.leaf) > 0)
        return false;
    const bool rerouting = reroute_ && now_ >= reroute_->from && now_ < reroute_->to;
    if (from.leaf == to.leaf) return !(rerouting && reroute_->everywhere);
    const unsigned spine = to.lid % spines_;
    if (rerouting && (reroute_->everywhere || reroute_->spine < 0 || reroute_->spine == static_cast<int>(spine)))
        return false;
    return isolated_.count(from.leaf) + isolated_.count(to.leaf) + dead_links_.count({from.leaf, spine}) +
               dead_links_.count({to.leaf, spine}) ==
           0;
}

ibcheck::Round Model::exchange(const ibcheck::Pairs& pairs) {
    ++rounds_;
    for (const auto& [member, round] : dies_in_round_) {
        if (round == rounds_) gone_.insert(member);
    }
    ibcheck::Round round;
    round.began = now_ += Seconds(0.02);
    bool waited = false;
    for (const ibcheck::Pair& pair : pairs) {
        const ModelPort& a = port(pair.a);
        const ModelPort& b = port(pair.b);
        const auto loses = [&](const ModelPort& end) { return end.ailment == Ailment::Lossy && chance(end.loss); };
        ExchangeStatus status = a.ailment == Ailment::Corrupting || b.ailment == Ailment::Corrupting
                                    ? ExchangeStatus::Corrupt
                                    : ExchangeStatus::Passed;
        if (!delivers(a, b) || !delivers(b, a) || loses(a) || loses(b)) status = ExchangeStatus::Unreachable;
        if (!present(pair.a.member) || !present(pair.b.member)) status = ExchangeStatus::Aborted;
        round.results.push_back({status, ""});
        waited = waited || status == ExchangeStatus::Unreachable;
    }
    now_ += Seconds(waited ? 1.1 : 0.01);
    return round;
}

// What the default Timeout leaves after a leader has waited out its window.
bool Model::wait_until(Seconds time) {
    if (std::max(time, now_) > Seconds(8.3)) return false;
    now_ = std::max(time, now_);
    return true;
}

const ModelPort& Model::port(const std::string& node, const std::string& name) const {
    const auto member =
        std::find_if(infos_.begin(), infos_.end(), [&](const ibcheck::NodeInfo& one) { return one.node == node; });
    return port({static_cast<size_t>(member - infos_.begin()), std::stoul(name)});
}

bool Model::broken() const {
    for (const auto& ports : ports_) {
        if (ibcheck::any_in(ports, [](const ModelPort& one) { return one.ailment != Ailment::None; })) return true;
    }
    return !dead_links_.empty() || !isolated_.empty() || !hung_.empty();
}

std::vector<PortRef> Model::testable_dead_ports() const {
    std::vector<PortRef> dead;
    for (size_t member = 0; member < ports_.size(); ++member) {
        for (size_t index = 0; index < ports_[member].size(); ++index) {
            const ModelPort& own = ports_[member][index];
            if (!present(member) || own.limited || (own.ailment != Ailment::Dead && own.ailment != Ailment::OneWay))
                continue;
            bool partner = false;
            for (size_t other = 0; other < ports_.size(); ++other) {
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
