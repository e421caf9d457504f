#include "ibcheck/node/recorder.hpp"

#include <syslog.h>

#include "ibcheck/base/json.hpp"
#include "ibcheck/base/log.hpp"
#include "ibcheck/judge/drain_life.hpp"
#include "ibcheck/judge/open_faults.hpp"
#include "ibcheck/judge/roce_use.hpp"
#include "ibcheck/judge/uplinks.hpp"
#include "ibcheck/node/notify.hpp"
#include "ibcheck/node/slurmd_log.hpp"
#include "metrics.hpp"

namespace ibcheck::node {
namespace {

// What a user found on a node that the site does not check is for that user alone.
bool is_private(const CheckContext& context, const Record& record) {
    return (record.event == Event::Prolog || record.event == Event::MidJob) && context.settings.level == Level::Off;
}

// What rsyslog takes by default, less its header.
constexpr size_t max_syslog_line = 7900;

}  // namespace

void log_record(const Record& record) {
    // A line that syslog cut would not be JSON. Findings come worst first.
    Record cut = record;
    std::string line;
    while ((line = json_line(to_json(cut))).size() > max_syslog_line &&
           (cut.findings.size() > 1 || !cut.changes.empty() || !cut.cables.empty())) {
        if (!cut.changes.empty()) {
            cut.changes.clear();
        } else if (!cut.cables.empty()) {
            cut.cables.pop_back();
        } else {
            cut.findings.pop_back();
        }
        cut.traffic.clear();
        cut.short_leaves.clear();
    }
    to_syslog(record.verdict == Verdict::Fault ? LOG_ERR
              : record.verdict == Verdict::Ok  ? LOG_NOTICE
                                               : LOG_WARNING,
              line);
}

Record Recorder::stamp(Record record) const {
    Findings& findings = record.findings;
    const auto skipped = [](const Finding& finding) { return finding.code == code::check_skipped.name; };
    erase_where(findings, skipped);
    append(findings, context_.site->findings());
    name_and_sort(findings, context_.node);
    record.time = context_.now();
    record.node = context_.node;
    record.partition = context_.partition;
    record.mode = context_.settings.mode;
    record.verdict = verdict_of(findings);
    record.took = std::chrono::round<std::chrono::milliseconds>(context_.start.since());
    return record;
}

void Recorder::store(const Record& draft) {
    const Record record = stamp(draft);
    if (slot_) {
        // If this fails, the earlier draft stands, and `finish` reports what goes wrong.
        (void)context_.store().rewrite(*slot_, record);
    } else if (Result<RecordSlot> slot = context_.store().reserve(record)) {
        slot_ = std::move(*slot);
    }
    const auto own_fault = [&](const Finding& finding) { return finding.drains() && finding.node == context_.node; };
    if (is_private(context_, record) || !context_.keeps_state || !any_in(record.findings, own_fault)) return;
    const Status saved = context_.store().change(context_.node, [](State& state) { state.unanswered = true; });
    if (!saved) log_line("cannot save " + saved.error().message);
}

void Recorder::adopt(const Carryover& carryover, const NodeInfo& info, const State& known) const {
    if (context_.settings.level == Level::Off || !context_.keeps_state) return;
    const auto note = [&](State& state) {
        bool changed = judge::note_pair_tests(state.known_ports, info.ports, carryover, context_.now());
        changed = changed || !carryover.convictions.empty();
        const size_t open = state.faults.size();
        judge::close_convictions(state.faults, carryover.passed);
        changed = changed || state.faults.size() < open;
        for (const OpenFault& conviction : carryover.convictions) {
            judge::note_weighed(state.faults, conviction, context_.settings);
            state.last_trouble = context_.now();
        }
        return changed;
    };
    State trial;
    trial.known_ports = known.known_ports;
    trial.faults = known.faults;
    if (!note(trial)) return;
    const Status saved = context_.store().change(context_.node, note);
    if (!saved) log_line("cannot save " + saved.error().message);
}

// Most checks have nothing to add to the state that `check_node` saved.
void Recorder::update_state(const Record& record) const {
    const auto own = std::find_if(record.actions.rbegin(), record.actions.rend(), [&](const Action& action) {
        return action.target == context_.node &&
               (action.kind == ActionKind::Drain || action.kind == ActionKind::Resume);
    });
    const bool acted = own != record.actions.rend();
    const std::string& metrics = context_.settings.metrics_file;
    if (!acted && metrics.empty()) return;
    const bool is_drained = acted && own->kind == ActionKind::Drain && own->outcome == Outcome::Done;
    const std::optional<uint64_t> log_size = is_drained ? slurmd_log_size(context_) : std::nullopt;
    State changed;
    const Status saved = context_.store().change(context_.node, [&](State& state) {
        if (acted) judge::note_action(state, *own, record.time);
        if (acted) judge::note_cap(state, *own, context_.settings.max_drained);
        if (is_drained) state.log_read = log_size;
        if (!reason_.empty()) state.reason = reason_;
        if (!metrics.empty()) count_check(state, record);
        changed = state;
    });
    if (!saved) log_line("cannot save " + saved.error().message);
    if (metrics.empty()) return;
    const OwnHealth health{.blind = !saved, .mistake = context_.site->mistake.has_value()};
    const auto write = [metrics, text = metrics_text(changed, record, context_.settings, health)] {
        return replace_shared_file(metrics, text);
    };
    const Status written = context_.machine->worker(metrics).call(Deadline::in(context_.budget.file), write);
    if (!written) log_error("cannot save " + written.error().message);
}

Record Recorder::finish(const Record& whole) {
    Record record = stamp(whole);
    const bool bounds_job = record.event == Event::Prolog || record.event == Event::Epilog;
    if (bounds_job && record.ports > 0 && context_.settings.management_packets) {
        const State state = context_.store().read(context_.node).value_or({});
        record.short_leaves = judge::short_leaves(state.leaves, context_.settings, record.time);
    }
    // A quiet check every few minutes would push the jobs out of the file.
    const bool is_repeated = record.event == Event::Health || record.event == Event::MidJob;
    if (slot_ || !is_repeated || record.verdict != Verdict::Ok || !record.actions.empty() || !record.cables.empty()) {
        const Status stored =
            slot_ && context_.store().rewrite(*slot_, record) ? Status{} : context_.store().append(record);
        if (!stored) log_line("cannot keep the record: " + stored.error().message);
    }
    if (is_private(context_, record)) return record;
    if (context_.keeps_state) update_state(record);
    notify(context_, record);
    const bool acted = any_in(record.actions, [&](const Action& action) { return action.target == context_.node; });
    // A first reading is no news, and a node with no disk makes one at each boot.
    const bool recabled = any_in(record.cables, [](const NewCable& one) { return !one.replaced.empty(); });
    if (record.verdict != Verdict::Ok || acted || recabled) log_record(record);
    return record;
}

void log_lines_of(const Record& record) {
    for (const Finding& finding : record.findings) log_line(name_of(finding.severity) + ": " + finding.line());
    for (const Action& action : record.actions) log_line(action.sentence());
}

}  // namespace ibcheck::node
