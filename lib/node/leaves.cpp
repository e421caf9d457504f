#include "ibcheck/node/leaves.hpp"

#include <set>

#include "ibcheck/base/json.hpp"
#include "ibcheck/judge/uplinks.hpp"
#include "ibcheck/observe/mad/survey.hpp"

namespace ibcheck::node {
namespace {

// What no node has been able to read for this long is not worth saying.
constexpr std::chrono::hours leaf_lifetime(24);
constexpr size_t max_jobs_told = 64;

// The prolog's record and the epilog's have what was short then, but a job may outlast a whole repair.
void record_for_jobs(const CheckContext& context, const State& state) {
    Record record{.time = context.now(), .node = context.node, .event = Event::Uplinks, .mode = context.settings.mode};
    record.short_leaves = judge::short_leaves(state.leaves, context.settings, record.time);
    size_t told = 0;
    for (const auto& job : state.history.jobs) {
        record.job = static_cast<JobId>(parse_unsigned(job.first).value_or(0));
        if (++told > max_jobs_told || !context.store().append(record)) return;
    }
}

}  // namespace

std::map<std::string, Port> note_leaves(const CheckContext& context, const CheckResult& checked) {
    std::map<std::string, Port> readable;
    std::set<std::string> cabled;
    for (const Port& port : checked.ports()) {
        if (!port.checked || port.is_roce() || !port.neighbour || !port.neighbour->is_switch) continue;
        cabled.insert(port.neighbour->guid);
        if (port.active() && mad::neighbour_answers(port, checked.state.fabric))
            readable.emplace(port.neighbour->guid, port);
    }
    const auto note = [&](State& state) {
        std::map<std::string, LeafNote> notes;
        for (const std::string& guid : cabled) {
            LeafNote one = state.leaves[guid];
            one.can_read = readable.count(guid) > 0;
            if (one.can_read || std::chrono::abs(context.now() - one.read.time) < leaf_lifetime) notes[guid] = one;
        }
        state.leaves = notes;
    };
    State trial;
    trial.leaves = checked.state.leaves;
    note(trial);
    if (to_json(trial.leaves) != to_json(checked.state.leaves) && !context.store().change(context.node, note))
        return {};
    return readable;
}

KnownLeaves stored_leaves(const CheckContext& context) {
    return from_json_text<KnownLeaves>(context.store().leaves().value_or("")).value_or({});
}

Status keep_leaves(const CheckContext& context, const std::vector<KnownLeaf>& leaves) {
    Store& store = context.store();
    auto turn = store.take_turn();
    Result<State> state = store.read(context.node);
    if (!state) return state.error();
    KnownLeaves stored = stored_leaves(context), kept;
    bool changed = false, is_shorter = false;
    for (auto& [guid, note] : state->leaves) {
        if (stored.count(guid) > 0) kept[guid] = stored[guid];
        for (const KnownLeaf& leaf : leaves) {
            if (leaf.guid != guid || !leaf.read.is_after(note.read)) continue;
            const std::vector<BadUplink> before = std::exchange(note.bad, judge::bad_uplinks(leaf));
            for (const BadUplink& bad : note.bad) {
                const auto is_same = [&](const BadUplink& old) {
                    return old.near.port == bad.near.port && old.fault == bad.fault;
                };
                is_shorter = is_shorter || !any_in(before, is_same);
            }
            note.read = leaf.read;
            note.uplinks = static_cast<unsigned>(leaf.uplinks.size());
            note.gave_way = false;
            kept[guid] = leaf;
            changed = true;
        }
    }
    if (!changed) return {};
    if (Status written = store.keep_leaves(json_line(to_json(kept)) + "\n"); !written) return written;
    if (Status written = store.write(*state); !written) return written;
    // A job's check may be waiting for the state.
    turn.unlock();
    if (is_shorter) record_for_jobs(context, *state);
    return {};
}

}  // namespace ibcheck::node
