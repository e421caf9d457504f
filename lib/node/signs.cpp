#include "ibcheck/node/signs.hpp"

#include "ibcheck/judge/counter_history.hpp"
#include "ibcheck/judge/sharing.hpp"

namespace ibcheck::node {
namespace {

// A fault that lasts is noted again after this long, and not for every neighbour who asks.
constexpr std::chrono::minutes noted_every(1);

bool shown_within(const State& state, const std::string& key, std::chrono::seconds span, WallTime now) {
    const auto shown = state.shown.find(key);
    return shown != state.shown.end() && std::chrono::abs(now - shown->second) < span;
}

}  // namespace

Signs signs_of(const CheckContext& context, const CheckResult& checked) {
    Signs signs{.node = context.node};
    const std::string by_topology = leaf_by_topology(context, checked);
    for (const Port& port : checked.ports()) {
        if (!port.checked || port.use != Use::Proven) continue;
        const auto declared = context.settings.switches.find(port.name());
        const CounterHistory& history = checked.state.history;
        signs.ports.push_back(
            {.name = port.name(),
             .leaf = port.neighbour && port.neighbour->is_switch ? port.neighbour->leaf() : "",
             .declared_leaf = declared == context.settings.switches.end() ? by_topology : declared->second,
             .falls = judge::falls_since(history, port, Seconds(0)),
             .fell_lately = judge::falls_since(history, port, history.sampled_at - judge::sharing_time) > 0,
             .roce = port.is_roce()});
    }
    for (const Finding& finding : checked.findings) {
        if (finding.drains()) signs.now.push_back(finding.key());
        const bool may_hide_a_fault = finding.code == code::check_timeout.name && finding.ceiling == Severity::Fault;
        if (may_hide_a_fault || checked.seen.starved) signs.undecided = true;
    }
    for (const auto& entry : checked.state.shown) {
        if (shown_within(checked.state, entry.first, judge::sharing_time, context.now()))
            signs.lately.push_back(entry.first);
    }
    return signs;
}

Signs look_for_signs(const CheckContext& context, bool tests) {
    if (context.settings.level == Level::Off) return {};
    const WallTime now = context.now();
    const State stored = context.store().read(context.node).value_or({});
    // Such a loopback takes longer to fail again than the neighbour waits.
    const OpenFaults slow = filtered(
        stored.faults, [&](const OpenFault& fault) { return fault.finding().code == code::loopback_failed.name; });
    CheckResult checked = glance_at_node(context, tests && slow.empty());
    for (const OpenFault& fault : slow) checked.findings.push_back(fault.finding());
    judge::add_samples(checked.state.history, checked.seen.snapshot);
    Findings counted = judge::judge_counters(checked.state.history, checked.ports(), context.settings);
    context.settings.grade(counted);
    append(checked.findings, counted);

    Signs signs = signs_of(context, checked);
    const auto is_noted = [&](const std::string& key) { return shown_within(stored, key, noted_every, now); };
    if (!all_in(signs.now, is_noted))
        (void)context.store().change(context.node, [&](State& state) { note_shown(state, signs.now, now); });
    for (const Finding& mistake : context.site->findings()) signs.now.push_back(mistake.key());
    return signs;
}

void note_shown(State& state, const std::vector<std::string>& keys, WallTime now) {
    for (auto entry = state.shown.begin(); entry != state.shown.end();) {
        const bool is_recent = shown_within(state, entry->first, judge::sharing_time, now);
        entry = is_recent ? std::next(entry) : state.shown.erase(entry);
    }
    for (const std::string& key : keys) state.shown[key] = now;
}

}  // namespace ibcheck::node
