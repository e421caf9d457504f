#include "port_metrics.hpp"

#include "ibcheck/judge/ports.hpp"

namespace ibcheck::node {
namespace {

using PortMetricsByKey = std::map<std::string, PortMetrics>;

// The sample before this one. A reboot, a reload of the driver, a return to service and a move of the cable each begin
// the series anew, and leave none.
const Sample* previous(const CounterHistory& before, const CounterHistory& after, const std::string& key,
                       const Sample& sample) {
    const auto series_in = [&](const CounterHistory& history) -> const Series* {
        const auto log = history.ports.find(key);
        if (log == history.ports.end()) return nullptr;
        const auto series = log->second.series.find(sample.source);
        return series == log->second.series.end() ? nullptr : &series->second;
    };
    const Series* old = series_in(before);
    const Series* now = series_in(after);
    const bool continued =
        old != nullptr && now != nullptr && before.boot_id == after.boot_id && old->first_at == now->first_at;
    return continued ? &old->last : nullptr;
}

// If a counter went down, somebody cleared it, so its current value is taken as the increase.
uint64_t rise_of(const std::string& counter, uint64_t value, const Sample* before) {
    if (before == nullptr || before->values.count(counter) == 0) return 0;
    const uint64_t old = before->values.at(counter);
    return value < old ? value : value - old;
}

// The history's own deltas will not do, since it merges and drops them.
void add_rises(ErrorTotals& totals, End end, const Port& port, const CounterHistory& before,
               const CounterHistory& after) {
    Counts narrow, wide;
    for (const Sample& sample : port.samples) {
        if (sample.end != end) continue;
        const Sample* last = previous(before, after, port.key(), sample);
        for (const auto& [counter, value] : sample.values) {
            uint64_t& rise = (sample.wide ? wide : narrow)[counter];
            rise = rise_of(counter, value, last) + (leg_of(sample.source).empty() ? 0 : rise);
        }
    }
    for (const CounterRule& rule : all_counter_rules()) {
        const std::string counter(rule.name);
        uint64_t rise = narrow[counter];
        if (wide.count(counter) > 0) {
            const auto counted = totals.narrow_only.extract(counter);
            rise = std::max(rise, wide[counter] - std::min(wide[counter], counted ? counted.mapped() : 0));
        } else if (rise > 0) {
            totals.narrow_only[counter] += rise;
        }
        // Only a port that has one of RoCE's counters gets a series for it.
        if (rise > 0 || (is_of_roce(rule) && wide.count(counter) > 0)) totals.risen[counter] += rise;
    }
}

void note_link(PortMetrics& metrics, const Port& port) {
    metrics.name = port.name();
    metrics.present = true;
    if (port.state == PortState::Unknown) return;
    metrics.active = port.active();
    // A port that is down still shows a rate in sysfs.
    metrics.gbps = !port.active() ? 0 : port.rate ? port.rate->gbps : metrics.gbps;
}

// A check that has not heard the switch, or has not yet asked its name again, leaves the labels as they are.
void note_switch(PortMetrics& metrics, const Port& port, const std::map<std::string, FabricCache>& fabric) {
    // The state keeps a RoCE port's switch for as long as it can be right.
    if (!port.legs.empty()) metrics.switch_guid = metrics.switch_port_name = "";
    if (!port.neighbour || port.neighbour->guid.empty()) return;
    const auto cache = fabric.find(port.key());
    const bool described = cache != fabric.end() && cache->second.description;
    if (described || port.neighbour->guid != metrics.switch_guid) metrics.switch_name = port.neighbour->name;
    metrics.switch_guid = port.neighbour->guid;
    metrics.switch_port = port.neighbour->port;
    metrics.switch_port_name = port.neighbour->port_name;
}

// A spare port that never had a cable gets no series.
bool is_in_use(const Port& port, const State& state, const config::Settings& settings) {
    return port.checked && (port.active() || port.state == PortState::Init || port.has_lid() ||
                            settings.set_of(port.name()) != nullptr || state.known_ports.count(port.key()) > 0);
}

void add_absent(PortMetricsByKey& next, const PortMetricsByKey& before, const std::string& key,
                const std::string& name) {
    if (next.count(key) > 0) return;
    PortMetrics& metrics = next[key] = before.count(key) > 0 ? before.at(key) : PortMetrics{.name = name};
    metrics.present = metrics.active = false;
    metrics.gbps = 0;
}

// Adds the ports that port.missing would name. One that was never seen has its name for a key.
void add_missing(PortMetricsByKey& next, const State& state, const Snapshot& snapshot,
                 const config::Settings& settings) {
    const PortMetricsByKey& before = state.port_metrics;
    for (const config::PortSet& set : settings.port_sets) {
        for (const std::string& name : set.ports) {
            const auto has_name = [&](const auto& entry) { return entry.second.name == name; };
            if (any_in(next, has_name) || any_in(snapshot.ports, [&](const Port& port) { return port.name() == name; }))
                continue;
            const auto old = std::find_if(before.begin(), before.end(), has_name);
            add_absent(next, before, old == before.end() || next.count(old->first) > 0 ? name : old->first, name);
        }
    }
    KnownPorts known_ports = state.known_ports;
    judge::remember(known_ports, snapshot);
    for (const auto& [key, known] : known_ports) {
        if (judge::is_needed(known, settings)) add_absent(next, before, key, known.name);
    }
}

}  // namespace

void follow_ports(State& state, const Snapshot& snapshot, const CounterHistory& history,
                  const config::Settings& settings, bool forget) {
    const PortMetricsByKey& before = state.port_metrics;
    // A port that could not be read is not known to have gone.
    const bool whole = snapshot.unreadable.empty();
    PortMetricsByKey next = whole ? PortMetricsByKey() : before;
    bool rearranged = false;
    for (const Port& port : snapshot.ports) {
        const auto old = before.find(port.key());
        const bool followed = old != before.end();
        // Which ports count can depend on the job's partition, so a port keeps its series when it does not.
        if (!is_in_use(port, state, settings) && (!followed || forget)) continue;
        rearranged = rearranged || !followed || old->second.name != port.name();
        next.erase(port.name());
        PortMetrics& metrics = next[port.key()] = followed ? old->second : PortMetrics();
        note_link(metrics, port);
        note_switch(metrics, port, state.fabric);
        add_rises(metrics.host, End::Host, port, state.history, history);
        add_rises(metrics.far, End::Far, port, state.history, history);
    }
    // A newcomer may be the replacement of a port that has gone, which is for `add_missing` to decide.
    if (whole && !forget && !rearranged) {
        for (const auto& [key, metrics] : before) add_absent(next, before, key, metrics.name);
    }
    if (whole) add_missing(next, state, snapshot, settings);
    state.port_metrics = std::move(next);
}

}  // namespace ibcheck::node
