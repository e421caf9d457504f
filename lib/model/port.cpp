#include "ibcheck/model/port.hpp"

#include <fmt/core.h>

#include "ibcheck/model/counters.hpp"

namespace ibcheck {
inline namespace model {

std::string Rate::text() const {
    return lanes > 0 ? fmt::format("{:g} Gb/s ({}X {})", gbps, lanes, speed) : fmt::format("{:g} Gb/s", gbps);
}

double Rate::payload_gbps(LinkLayer layer) const {
    return layer == LinkLayer::InfiniBand && (speed == "SDR" || speed == "DDR" || speed == "QDR") ? gbps * 0.8 : gbps;
}

std::string Slot::text() const {
    return fmt::format("{:g} GT/s x{}", gigatransfers, lanes);
}

std::optional<Rate> parse_rate(std::string_view text) {
    const std::vector<std::string> words = split(text, " ()");
    const std::optional<double> gbps = words.size() >= 2 ? parse_decimal(words[0]) : std::nullopt;
    if (!gbps || *gbps <= 0 || !starts_with(words[1], "Gb")) return std::nullopt;
    Rate rate{*gbps, 0, words.size() > 3 ? words[3] : "SDR"};  // old kernels leave SDR out
    if (words.size() > 2 && words[2].size() <= 3 && ends_with(words[2], "X"))
        rate.lanes = static_cast<int>(parse_unsigned(words[2].substr(0, words[2].size() - 1)).value_or(0));
    return rate;
}

std::string Port::name() const {
    return fmt::format("{}:{}", adapter.name, number);
}

Counts Port::counts(End end) const {
    Counts all = end == End::Host ? harmless : Counts();
    for (const Sample& sample : samples) {
        for (const auto& [counter, value] : sample.values) {
            if (sample.end != end || (!sample.wide && all.count(counter) > 0)) continue;
            all[counter] = value + (leg_of(sample.source).empty() ? 0 : all[counter]);
        }
    }
    return all;
}

std::string Port::key() const {
    const std::string& home = !adapter.pci.empty() ? adapter.pci : !adapter.guid.empty() ? adapter.guid : adapter.name;
    return fmt::format("{}/{}", home, number);
}

}  // namespace model
}  // namespace ibcheck
