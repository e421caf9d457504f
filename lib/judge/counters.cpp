#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "ibcheck/judge/counter_history.hpp"

namespace ibcheck::judge {
namespace {

constexpr Seconds hour = std::chrono::hours(1);

// The stretch of time in which a counter did worst.
struct Window {
    uint64_t count = 0;
    Seconds span{0};
    double score = 0;  // what is compared with the limits
    std::string place;
    bool by_carrier = false;
    bool damaged_frames = false;
};

uint64_t count_in(const Delta& delta, std::string_view counter) {
    const auto found = delta.counts.find(std::string(counter));
    return found == delta.counts.end() ? 0 : found->second;
}

// Malformed packets and overruns are no fault of the cable.
uint64_t errors_in(const Delta& delta, std::string_view counter) {
    const uint64_t count = count_in(delta, counter);
    return counter == receive_counter ? count - std::min(count, count_in(delta, not_physical_counter)) : count;
}

// Whether, at either end of the cable, a rise that passes the test shares time with this one.
template <class Test>
bool coincides(const PortLog& log, const std::string& leg, const Delta& delta, Test test) {
    return any_in(log.series, [&](const auto& entry) {
        if (leg_of(entry.first) != leg) return false;
        return any_in(entry.second.deltas, [&](const Delta& other) {
            const bool same = other.from == delta.from && other.to == delta.to;
            return (same || (other.from < delta.to && delta.from < other.to)) && test(other);
        });
    });
}

bool excused(const PortLog& log, const std::string& leg, const Delta& delta, const CounterRule& rule) {
    if (rule.code == &code::pcie_errors) return false;
    // A link that trains counts errors. A switch that seems to have restarted may only have had its counters cleared.
    const auto has_trained = [](const Delta& other) {
        return count_in(other, flap_counter) > 0 || count_in(other, carrier_source) > 0 || other.link_was_down;
    };
    if (rule.name != flap_counter) return coincides(log, leg, delta, has_trained);
    return !delta.during_job || coincides(log, leg, delta, [](const Delta& other) { return other.switch_restarted; });
}

// For flaps, the most that must have fallen within one day. For errors, the rate.
double score_of(const CounterRule& rule, uint64_t count, Seconds span) {
    const auto risen = static_cast<double>(count);
    if (rule.each) return risen;
    if (rule.name == flap_counter) return std::ceil(risen / std::max(std::ceil(span / (24 * hour)), 1.0));
    return risen / std::max(span / hour, 1.0);
}

// A window is any run of rises that ends in one that has not been judged yet.
Window worst_window(const PortLog& log, const std::string& leg, const CounterRule& rule) {
    const std::string_view counter = rule.name;
    Window worst;
    for (const auto& [source, series] : log.series) {
        if (leg_of(source) != leg) continue;
        std::vector<const Delta*> deltas;
        for (const Delta& delta : series.deltas) {
            if (errors_in(delta, counter) > 0 && !excused(log, leg, delta, rule)) deltas.push_back(&delta);
        }
        for (auto last = deltas.rbegin(); last != deltas.rend(); ++last) {
            uint64_t count = 0, bad_frames = 0;
            for (auto first = last; first != deltas.rend() && !(*last)->judged; ++first) {
                count += errors_in(**first, counter);
                bad_frames += count_in(**first, crc_counter);
                const Seconds span = (*last)->to - (*first)->from;
                // A counter that stopped at its ceiling may have got there at any time, so its true rate may be higher.
                const std::vector<std::string>& full = (*last)->hit_ceiling;
                const bool sudden = first == last && std::count(full.begin(), full.end(), counter) > 0;
                const double score = score_of(rule, count, sudden ? hour : span);
                if (score > worst.score)
                    worst = {.count = count,
                             .span = span,
                             .score = score,
                             .place = place_of(series.last),
                             .by_carrier = starts_with(source, carrier_source),
                             .damaged_frames = bad_frames > 0};
            }
        }
    }
    return worst;
}

// An earlier release's history may hold rises of InfiniBand's counters on a RoCE port.
bool applies_to(const Port& port, const CounterRule& rule) {
    return rule.name == flap_counter || rule.code == &code::pcie_errors || is_of_roce(rule) == port.is_roce();
}

// Errors after FEC and damaged frames each have harmless causes. Only together do they show a bad cable.
bool can_prove(const CounterRule& rule, const Window& window) {
    return !window.by_carrier && rule.advice.empty() && (!is_of_roce(rule) || window.damaged_frames);
}

std::optional<Finding> judge_counter(const Port& port, const CounterRule& rule, const Window& window,
                                     const Limits& limits) {
    const auto trips = [&](const std::optional<uint64_t>& limit) {
        return limit && window.score >= static_cast<double>(*limit);
    };
    if (!trips(limits.warn) && !trips(limits.fault)) return std::nullopt;
    const bool fault = trips(limits.fault) && can_prove(rule, window);
    const uint64_t limit = fault || !limits.warn ? limits.fault.value_or(0) : *limits.warn;
    const char* unit = rule.name == flap_counter || rule.each ? "" : "/h";
    // In a job's AdminComment, these words are all that tells a warning from a fault.
    const char* purpose = fault ? "" : " for a warning";
    Finding finding =
        (*rule.code)(port, fmt::format("{} +{} in {}{}", rule.name, window.count, brief(window.span), window.place),
                     fmt::format("limit {}{}{}", limit, unit, purpose));
    finding.severity = fault ? Severity::Fault : Severity::Warn;
    finding.doubtful = !can_prove(rule, window);
    if (!rule.advice.empty()) finding.action = rule.advice;
    if (rule.name == storm_counter) finding.blame = Blame::Node;
    if (window.by_carrier)
        finding.action =
            "only the carrier is known to have fallen, as it also does when the MTU or the rings are changed; if "
            "nobody did that, " +
            finding.action;
    return finding;
}

// A spare port has never been up, and one whose cable was taken out has fallen once or twice.
std::optional<Finding> judge_fallen(const Port& port) {
    constexpr uint64_t many_falls = 10;
    if (!port.checked || port.state != PortState::Down || port.remembered || port.has_lid()) return std::nullopt;
    const uint64_t falls = port.counts(End::Host)[std::string(flap_counter)];
    if (falls < many_falls || port.link_layer != LinkLayer::InfiniBand) return std::nullopt;
    Finding finding = code::port_odd(port, fmt::format("{}, after its link fell {} times", port.state_text, falls));
    finding.doubtful = true;
    return finding;
}

}  // namespace

Findings judge_counters(CounterHistory& history, const std::vector<Port>& ports, const config::Settings& settings) {
    Findings findings;
    for (const Port& port : ports) {
        const auto entry = history.ports.find(port.key());
        if (!port.checked || entry == history.ports.end()) continue;
        std::set<std::string> legs;
        for (const auto& [source, series] : entry->second.series) legs.insert(leg_of(source));
        for (const CounterRule& rule : all_counter_rules()) {
            if (!applies_to(port, rule)) continue;
            for (const std::string& leg : legs) {
                const Window window = worst_window(entry->second, leg, rule);
                if (auto finding = judge_counter(port, rule, window, settings.limits_of(rule)))
                    findings.push_back(*finding);
            }
        }
        for (auto& [source, series] : entry->second.series) {
            for (Delta& delta : series.deltas) delta.judged = true;
        }
    }
    return findings;
}

Findings judge_blindness(const std::vector<Port>& ports) {
    Findings findings;
    for (const Port& port : ports) {
        if (const std::optional<Finding> fallen = judge_fallen(port)) findings.push_back(*fallen);
        if (!port.checked || !port.active()) continue;
        bool any = false;
        for (const CounterRule& rule : counter_rules) {
            std::map<End, bool> blind;
            for (const Sample& sample : port.samples) {
                const auto found = sample.values.find(std::string(rule.name));
                if (found == sample.values.end()) continue;
                any = true;
                // A full counter hides nothing while the 64-bit counter of the same name can be read.
                blind.try_emplace(sample.end, true).first->second &= !sample.wide && found->second == rule.ceiling();
            }
            for (const auto& [end, is_blind] : blind) {
                if (!is_blind) continue;
                const char* place = end == End::Far ? " at the far end" : "";
                findings.push_back(code::counter_saturated(
                    port, fmt::format("{} is stuck at {}{}", rule.name, rule.ceiling(), place), "room to count"));
            }
        }
        if (!any) findings.push_back(code::check_skipped(port, "its error counters cannot be read"));
    }
    return findings;
}

}  // namespace ibcheck::judge
