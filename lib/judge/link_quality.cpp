#include <fmt/core.h>

#include "ibcheck/judge/early_signs.hpp"
#include "known_ports.hpp"

namespace ibcheck::judge {
namespace {

// One error in a minute is already 4e-14 at 400 Gb/s, and the tool gives its time to a tenth of a minute.
constexpr uint64_t least_errors = 10;
constexpr Seconds least_window = std::chrono::minutes(4);
constexpr Seconds full_window = std::chrono::hours(2);

// Errors for each bit, where 0 is no limit.
struct Ratios {
    double raw, effective, symbol;
};

// NVIDIA's error limits. Where they depend on a chip that cannot be seen from here, the laxest is taken.
Ratios limits_of(const Port& port) {
    const std::string& speed = port.rate->speed;
    // An older tool cannot name the newer modes.
    const bool retries = contains(port.quality->fec, "PLR") || port.quality->fec.empty();
    const bool copper = contains(lower(port.quality->cable_type), "passive");
    if (port.link_layer != LinkLayer::InfiniBand) return {1e-5, 1e-12, 0};
    if (speed == "XDR") return {0, 0, 1e-13};
    if (speed == "NDR" && retries) return {copper ? 1e-6 : 1e-5, 1e-11, 1e-14};
    if (speed == "NDR") return {copper ? 1e-7 : 1e-5, 1e-13, 1e-13};
    return speed == "HDR" ? Ratios{1e-5, 1e-13, 1e-13} : Ratios{1e-5, 1e-12, 1e-12};
}

// The rise since the window began. Nothing if the counters were cleared, or the link has fallen, since then.
std::optional<BitErrors> rise_of(const Port& port, const KnownCable& cable) {
    if (!port.quality->errors || !cable.window_start || cable.serial != port.quality->serial) return std::nullopt;
    const BitErrors& now = *port.quality->errors;
    const BitErrors& then = *cable.window_start;
    if (now.age < then.age || now.link_downs != then.link_downs) return std::nullopt;
    BitErrors rise{.age = now.age - then.age};
    for (const auto& [kind, count] : now.counts) {
        const auto before = then.counts.find(kind);
        if (before == then.counts.end()) continue;
        if (count < before->second) return std::nullopt;
        rise.counts[kind] = count - before->second;
    }
    return rise;
}

double ratio_of(uint64_t errors, const Port& port, Seconds span) {
    return static_cast<double>(errors) / (port.rate->gbps * 1e9 * span.count());
}

void judge_bit_errors(const Port& port, const BitErrors& rise, Findings& findings) {
    const Ratios limits = limits_of(port);
    for (const auto& [kind, limit] :
         {std::pair("symbol", limits.symbol), std::pair("effective", limits.effective), std::pair("raw", limits.raw)}) {
        const auto count = rise.counts.find(kind);
        if (limit == 0 || count == rise.counts.end() || count->second < least_errors) continue;
        if (const double ratio = ratio_of(count->second, port, rise.age); ratio > limit) {
            return findings.push_back(
                code::link_quality(port, fmt::format("{} bit error rate {:.1e} over {}", kind, ratio, brief(rise.age)),
                                   fmt::format("limit {:.0e}", limit)));
        }
    }
}

// A lane that the link does not use has no current and no light. The link is up, so no lane that it uses is like that.
bool is_dark(const Sensor& sensor, double value) {
    return value == 0 || (contains(sensor.name, "dBm") && value <= -30);
}

void judge_module(const Port& port, Findings& findings) {
    for (const Sensor& sensor : port.quality->sensors) {
        for (size_t lane = 0; lane < sensor.values.size(); ++lane) {
            const double value = sensor.values[lane];
            if (is_dark(sensor, value) || (value >= sensor.low && value <= sensor.high)) continue;
            findings.push_back(
                code::link_quality(port,
                                   fmt::format("{} is {:g}{}", sensor.name, value,
                                               sensor.values.size() > 1 ? fmt::format(" on lane {}", lane) : ""),
                                   fmt::format("the module's limits are {:g} to {:g}", sensor.low, sensor.high)));
            break;
        }
    }
    if (!port.quality->alarms.empty())
        findings.push_back(code::link_quality(port, "the module reports " + list_of(port.quality->alarms, "and")));
}

}  // namespace

Findings judge_link_quality(const std::vector<Port>& ports, const KnownPorts& known_ports) {
    Findings findings;
    for (const Port& port : ports) {
        if (!port.quality || !port.active() || !port.rate) continue;
        if (!port.quality->trouble.empty())
            findings.push_back(code::link_quality(port, "the adapter reports " + port.quality->trouble));
        judge_module(port, findings);
        const KnownPort* known = recall(known_ports, port);
        const std::optional<BitErrors> rise = known != nullptr ? rise_of(port, known->cable) : std::nullopt;
        if (rise && rise->age >= least_window) judge_bit_errors(port, *rise, findings);
    }
    return findings;
}

void remember_cables(KnownPorts& known_ports, const std::vector<Port>& ports) {
    for (const Port& port : ports) {
        if (!port.quality || recall(known_ports, port) == nullptr) continue;
        KnownCable& cable = known_ports[port.key()].cable;
        const std::optional<BitErrors> rise = port.active() && port.rate ? rise_of(port, cable) : std::nullopt;
        if (!rise) cable.ratios.clear();
        if (rise && rise->age >= least_window) {
            for (const auto& [kind, count] : rise->counts) cable.ratios[kind] = ratio_of(count, port, rise->age);
        }
        if (!rise || rise->age >= full_window) cable.window_start = port.active() ? port.quality->errors : std::nullopt;
        // An empty cage leaves the numbers of the cable that was last in it.
        if (port.quality->serial.empty() && !port.active()) continue;
        cable.part = port.quality->part;
        cable.serial = port.quality->serial;
    }
}

}  // namespace ibcheck::judge
