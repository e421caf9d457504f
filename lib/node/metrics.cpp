#include "metrics.hpp"

#include <fmt/core.h>

namespace ibcheck::node {
namespace {

// Every label value is one of our own words, so none needs escaping.
std::string check_series(Event event, Verdict verdict) {
    return fmt::format(R"(ibcheck_checks_total{{event="{}",verdict="{}"}})", name_of(event), name_of(verdict));
}
std::string finding_series(const Code& kind) {
    return fmt::format(R"(ibcheck_findings_total{{code="{}"}})", kind.name);
}
std::string drain_series(Outcome outcome) {
    return fmt::format(R"(ibcheck_drains_total{{outcome="{}"}})", name_of(outcome));
}

template <class Enum>
std::vector<Enum> every() {
    std::vector<Enum> values;
    for (size_t i = 0; i < names(Enum{}).size(); ++i) values.push_back(static_cast<Enum>(i));
    return values;
}

}  // namespace

void count_check(State& state, const Record& record) {
    ++state.totals[check_series(record.event, record.verdict)];
    for (const Finding& finding : record.findings) {
        if (const Code* kind = find_code(finding.code)) ++state.totals[finding_series(*kind)];
    }
    for (const Action& action : record.actions) {
        if (action.kind == ActionKind::Drain) ++state.totals[drain_series(action.outcome)];
    }
}

std::string metrics_text(const State& state, const Record& last, bool blind) {
    std::string text;
    const auto family = [&](const char* name, const char* type, const char* help) {
        text += fmt::format("# HELP ibcheck_{0} {2}\n# TYPE ibcheck_{0} {1}\n", name, type, help);
    };
    // Zeros too, because increase() does not see a series that is born at 1.
    const auto total = [&](const std::string& series) {
        const auto found = state.totals.find(series);
        text += fmt::format("{} {}\n", series, found == state.totals.end() ? 0 : found->second);
    };
    const auto gauge = [&](const char* name, const char* help, auto value) {
        family(name, "gauge", help);
        text += fmt::format("ibcheck_{} {}\n", name, value);
    };
    family("checks_total", "counter", "Checks on this node.");
    for (const Event event : every<Event>()) {
        for (const Verdict verdict : every<Verdict>()) total(check_series(event, verdict));
    }
    family("findings_total", "counter", "Findings that name this node.");
    for (const Code* kind : all_codes()) total(finding_series(*kind));
    family("drains_total", "counter", "Drains of this node that were called for, by what came of them.");
    for (const Outcome outcome : every<Outcome>()) total(drain_series(outcome));
    gauge("out_of_service", "Whether this node was drained, down or under maintenance when last seen.",
          state.out_of_service ? 1 : 0);
    gauge("blind", "Whether this node cannot keep its state, and so does not follow its error counters.",
          blind ? 1 : 0);
    gauge("ports", "Ports that count on this node.", last.ports);
    gauge("last_check_timestamp_seconds", "When the last check ended.", last.time.time_since_epoch().count());
    gauge("last_check_duration_seconds", "How long the last check took.", last.took.count());
    return text;
}

}  // namespace ibcheck::node
