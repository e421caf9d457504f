#include "metrics.hpp"

#include <fmt/core.h>

#include <cmath>
#include <set>

#include "ibcheck/judge/open_faults.hpp"

namespace ibcheck::node {
namespace {

// Each costs a series for every port of the cluster, so the remaining codes share one.
constexpr std::array port_codes{
    &code::port_down,   &code::port_slow,   &code::port_init,     &code::port_missing,     &code::loopback_failed,
    &code::link_flap,   &code::link_errors, &code::fabric_errors, &code::pair_unreachable, &code::pair_corrupt,
    &code::path_broken, &code::pair_flaky,  &code::pair_slow,     &code::adapter_failed,   &code::link_quality,
    &code::pcie_slow,   &code::pcie_errors, &code::gpu_direct};
constexpr const char* other_codes = "other";

constexpr double bytes_per_gigabit = 1e9 / 8;

// These label values are our own words, so none needs escaping.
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

uint64_t count_in(const Counts& counts, std::string_view name) {
    const auto found = counts.find(std::string(name));
    return found == counts.end() ? 0 : found->second;
}

std::string family(const char* name, const char* type, const char* help) {
    return fmt::format("# HELP ibcheck_{0} {2}\n# TYPE ibcheck_{0} {1}\n", name, type, help);
}

// One byte that is not UTF-8 would have node_exporter drop the whole file. `printable` takes those out, and newlines.
std::string label_value(std::string_view text) {
    std::string value;
    for (const char letter : printable(text)) {
        if (letter == '\\' || letter == '"') value += '\\';
        value += letter;
    }
    return value;
}

std::string labels_of(const std::string& name, const PortMetrics& port, const config::Settings& settings) {
    const bool measured = (settings.management_packets && !port.switch_guid.empty()) || !port.switch_port_name.empty();
    const auto declared = settings.switches.find(port.name);
    const std::string leaf = measured ? port.switch_name : declared != settings.switches.end() ? declared->second : "";
    const std::string far_port =
        port.switch_port_name.empty() ? std::to_string(port.switch_port) : port.switch_port_name;
    return fmt::format(R"(port="{}",switch="{}",switch_port="{}")", label_value(name), label_value(leaf),
                       measured ? label_value(far_port) : "");
}

struct LabelledPort {
    std::string key, labels;
    const PortMetrics* metrics;
};

// The kernel gives a lost adapter's name to the next one. No series may appear twice, so where the switch does not
// tell the two apart, the lost port goes by its key.
std::vector<LabelledPort> labelled_ports(const State& state, const config::Settings& settings) {
    std::vector<LabelledPort> ports;
    std::set<std::string> taken;
    for (const bool present : {true, false}) {
        for (const auto& [key, port] : state.port_metrics) {
            if (port.present != present) continue;
            const std::string labels = labels_of(port.name, port, settings);
            ports.push_back({key, taken.insert(labels).second ? labels : labels_of(key, port, settings), &port});
        }
    }
    return ports;
}

int64_t far_end_read_at(const State& state, const std::string& key) {
    const auto log = state.history.ports.find(key);
    if (log == state.history.ports.end()) return 0;
    for (const auto& [source, series] : log->second.series) {
        if (series.last.end == End::Far)
            return state.booted.time_since_epoch().count() + std::llround(series.last_at.count());
    }
    return 0;
}

std::string ports_text(const State& state, const config::Settings& settings) {
    std::string active = family("port_active", "gauge", "Whether the port was ACTIVE at the last check.");
    std::string rates = family("port_rate_bytes_per_second", "gauge", "The port's rate, or 0 unless it is ACTIVE.");
    std::string read = family("port_far_end_read_timestamp_seconds", "gauge",
                              "When the counters at the cable's far end were last read, or 0.");
    std::string errors = family("port_errors_total", "counter", "Rises of the error counters at each end of a cable.");
    std::string findings = family("port_findings_total", "counter", "Findings that name the port.");
    std::string ratios =
        family("port_bit_error_ratio", "gauge", "Errors for each bit of late, where the vendor's tool is read.");
    for (const LabelledPort& one : labelled_ports(state, settings)) {
        const PortMetrics& port = *one.metrics;
        const auto add_errors = [&](End end, const ErrorTotals& totals) {
            for (const CounterRule& rule : all_counter_rules()) {
                if (end == End::Far && rule.code == &code::pcie_errors) continue;
                if (is_of_roce(rule) && totals.risen.count(std::string(rule.name)) == 0) continue;
                errors += fmt::format("ibcheck_port_errors_total{{{},end=\"{}\",counter=\"{}\"}} {}\n", one.labels,
                                      name_of(end), rule.name, count_in(totals.risen, rule.name));
            }
        };
        const auto add_findings = [&](std::string_view name) {
            findings += fmt::format("ibcheck_port_findings_total{{{},code=\"{}\"}} {}\n", one.labels, name,
                                    count_in(port.findings, name));
        };
        active += fmt::format("ibcheck_port_active{{{}}} {}\n", one.labels, port.active ? 1 : 0);
        rates +=
            fmt::format("ibcheck_port_rate_bytes_per_second{{{}}} {:.0f}\n", one.labels, port.gbps * bytes_per_gigabit);
        add_errors(End::Host, port.host);
        if (settings.management_packets) {
            add_errors(End::Far, port.far);
            read += fmt::format("ibcheck_port_far_end_read_timestamp_seconds{{{}}} {}\n", one.labels,
                                far_end_read_at(state, one.key));
        }
        for (const Code* kind : port_codes) add_findings(kind->name);
        add_findings(other_codes);
        if (const auto known = state.known_ports.find(one.key); known != state.known_ports.end()) {
            for (const auto& [kind, ratio] : known->second.cable.ratios) {
                ratios += fmt::format("ibcheck_port_bit_error_ratio{{{},kind=\"{}\"}} {:.3g}\n", one.labels,
                                      label_value(kind), ratio);
            }
        }
    }
    return active + rates + read + errors + findings + ratios;
}

// Only a leaf's watcher gives its uplinks, so that the cluster has each once.
std::string uplinks_text(const State& state) {
    std::string leaves = family("leaf_bad_uplinks", "gauge", "Bad uplinks of each leaf that this node watches.");
    std::string cables = family("uplink_bad", "gauge", "1 for each of those, by both its ends.");
    for (const auto& [guid, note] : state.leaves) {
        if (note.read.watcher != state.node || !note.can_read) continue;
        leaves +=
            fmt::format("ibcheck_leaf_bad_uplinks{{switch_guid=\"{}\"}} {}\n", label_value(guid), note.bad.size());
        for (const BadUplink& bad : note.bad) {
            const std::string near = fmt::format(R"(switch="{}",switch_guid="{}",switch_port="{}")",
                                                 label_value(bad.near.name), label_value(guid), bad.near.port);
            const std::string far =
                fmt::format(R"(far_switch="{}",far_port="{}")", label_value(bad.far.name), bad.far.port);
            cables += fmt::format("ibcheck_uplink_bad{{{},{},fault=\"{}\"}} 1\n", near, far, name_of(bad.fault));
        }
    }
    return leaves + cables;
}

// A finding on a pair counts at both its ends, each on its own node.
void count_at_ports(State& state, const Finding& finding) {
    const bool listed = any_in(port_codes, [&](const Code* kind) { return kind->name == finding.code; });
    // A lost port may share its name with one that is there.
    const bool of_present = finding.code != code::port_missing.name;
    for (auto& [key, port] : state.port_metrics) {
        const bool named = (finding.node == state.node && finding.port == port.name) ||
                           (finding.peer == state.node && finding.peer_port == port.name);
        if (named && port.present == of_present) ++port.findings[listed ? finding.code : other_codes];
    }
}

// Alerts go by the code alone, and must not fire for a port that no job uses. A finding from a driver has no `ceiling`.
bool is_note_on_roce(const State& state, const Finding& finding) {
    const std::string& name = finding.node == state.node ? finding.port : finding.peer_port;
    const auto is_it = [&](const auto& entry) {
        return entry.second.name == name && entry.second.link_layer == LinkLayer::Ethernet;
    };
    return finding.severity == Severity::Info && any_in(state.known_ports, is_it);
}

}  // namespace

void count_check(State& state, const Record& record) {
    ++state.totals[check_series(record.event, record.verdict)];
    for (const Finding& finding : record.findings) {
        if (is_note_on_roce(state, finding)) continue;
        if (const Code* kind = find_code(finding.code)) ++state.totals[finding_series(*kind)];
        count_at_ports(state, finding);
    }
    for (const Action& action : record.actions) {
        if (action.kind == ActionKind::Drain) ++state.totals[drain_series(action.outcome)];
    }
}

std::string metrics_text(const State& state, const Record& last, const config::Settings& settings, OwnHealth health) {
    std::string text;
    // Zeros too, because increase() does not see a series that is born at 1.
    const auto total = [&](const std::string& series) {
        text += fmt::format("{} {}\n", series, count_in(state.totals, series));
    };
    const auto gauge = [&](const char* name, const char* help, auto value) {
        text += family(name, "gauge", help);
        text += fmt::format("ibcheck_{} {}\n", name, value);
    };
    text += family("checks_total", "counter", "Checks on this node.");
    for (const Event event : every<Event>()) {
        for (const Verdict verdict : every<Verdict>()) total(check_series(event, verdict));
    }
    text += family("findings_total", "counter", "Findings that name this node.");
    for (const Code* kind : all_codes()) total(finding_series(*kind));
    text += family("drains_total", "counter", "Drains of this node that were called for, by what came of them.");
    for (const Outcome outcome : every<Outcome>()) total(drain_series(outcome));
    gauge("out_of_service", "Whether this node was drained, down or under maintenance when last seen.",
          state.out_of_service ? 1 : 0);
    gauge("degraded", "Whether a person has returned this node with faults that are still open.",
          judge::is_degraded(state.faults) ? 1 : 0);
    gauge("blind", "Whether this node cannot keep its state, and so does not follow its error counters.",
          health.blind ? 1 : 0);
    gauge("open_faults", "Faults of this node that are not known to be mended.", state.faults.size());
    gauge("settings_mistake", "Whether this node's settings have a mistake.", health.mistake ? 1 : 0);
    gauge("ports", "Ports that count on this node.", last.ports);
    gauge("last_check_timestamp_seconds", "When the last check ended.", last.time.time_since_epoch().count());
    gauge("last_check_duration_seconds", "How long the last check took.", last.took.count());
    return text + ports_text(state, settings) + uplinks_text(state);
}

}  // namespace ibcheck::node
