#include <fmt/core.h>

#include "../tiers.hpp"
#include "ibcheck/fabric/rules.hpp"
#include "ibcheck/observe/mad/switch_errors.hpp"

namespace ibcheck::fabric {
namespace {

// The rates of cables that are alike: in one subnet, between the same levels and the same models.
class LikeRates {
  public:
    explicit LikeRates(const Fabric& fabric) : fabric_(fabric), tiers_(fabric) {
        for (const Link& link : fabric.links) {
            if (!fabric.joins_switches(link) || !link.rate) continue;
            const double gbps = gbps_of(link);
            rates_[gbps] = *link.rate;
            Tallies& tallies = tallies_[kind_of(link)];
            ++tallies.all[gbps];
            for (const Socket& end : link.ends) ++tallies.by_switch[end.device][gbps];
        }
    }

    // A switch whose cables are all slower was built so. So both ends must do better elsewhere, and one mostly.
    std::optional<Rate> better_than(const Link& link) const {
        if (!link.rate) return std::nullopt;
        const Tallies& tallies = tallies_.at(kind_of(link));
        // Nobody builds with cables of under a quarter of the rate.
        if (most_common(tallies.all) > 4 * gbps_of(link)) return rates_.at(most_common(tallies.all));
        double usual = 0;
        for (const Socket& end : link.ends) {
            const Tally& own = tallies.by_switch.at(end.device);
            const bool has_no_other = own.size() == 1 && own.begin()->second == 1;
            const Tally& like = has_no_other ? tallies.all : own;
            if (like.rbegin()->first <= gbps_of(link)) return std::nullopt;
            usual = std::max(usual, most_common(like));
        }
        return usual > gbps_of(link) ? std::optional(rates_.at(usual)) : std::nullopt;
    }

  private:
    using Tally = std::map<double, size_t>;
    struct Tallies {
        Tally all;
        std::map<size_t, Tally> by_switch;
    };
    using Side = std::pair<size_t, unsigned>;  // level and model
    using Kind = std::tuple<std::string, Side, Side>;

    static double gbps_of(const Link& link) { return link.rate.value_or(Rate{}).payload_gbps(LinkLayer::InfiniBand); }

    Kind kind_of(const Link& link) const {
        const auto side = [&](const Socket& end) { return Side(tiers_.level(end.device), fabric_.at(end).model); };
        const Side first = side(link.ends[0]);
        const Side second = side(link.ends[1]);
        return {link.subnet, std::min(first, second), std::max(first, second)};
    }

    const Fabric& fabric_;
    const Tiers tiers_;
    std::map<Kind, Tallies> tallies_;
    std::map<double, Rate> rates_;
};

}  // namespace

Findings judge_links(const Fabric& fabric, const Errors& errors) {
    const LikeRates like(fabric);
    Findings findings;
    for (const Link& link : fabric.links) {
        if (!fabric.joins_switches(link)) continue;
        std::vector<std::string> observed;
        std::vector<std::string> expected;
        if (const std::optional<Rate> better = like.better_than(link)) {
            observed.push_back("runs at " + link.rate.value_or(Rate{}).text());
            expected.push_back(better->text());
        }
        const auto read = errors.find(&link);
        const LinkErrors counted = read == errors.end() ? LinkErrors{} : read->second;
        if (counted.rise >= mad::least_error_rise) {
            observed.push_back(fmt::format("counted {} errors between two readings", counted.rise));
            expected.emplace_back("no errors");
        }
        if (observed.empty() && !counted.saturated) continue;
        const std::string cable = fabric.text(link.ends[0]) + " <-> " + fabric.text(link.ends[1]) + " ";
        findings.push_back(fabric.place(
            observed.empty() ? code::counter_saturated(cable + "has an error counter at its maximum")
                             : code::fabric_slow(cable + list_of(observed, "and"), list_of(expected, "and")),
            link));
    }
    return findings;
}

}  // namespace ibcheck::fabric
