#include "ibcheck/node/notify.hpp"

#include "ibcheck/base/json.hpp"
#include "ibcheck/base/log.hpp"
#include "ibcheck/base/process.hpp"

namespace ibcheck::node {
namespace {

constexpr Seconds time_limit{30};
constexpr std::chrono::hours silence(6);
constexpr size_t max_notices = 8;

std::string notice(const char* kind, const Record& record, const Finding* finding, const Action* action,
                   std::vector<std::string> summary = {}) {
    JsonWriter write;
    if (action != nullptr) {
        write("action", *action);
        summary.push_back(action->sentence());
    }
    if (finding != nullptr) {
        write("finding", *finding);
        summary.push_back(printable(finding->code + " " + finding->detail()));
    }
    write("format", format_version);
    write("kind", std::string(kind));
    write("time", record.time);
    write("node", record.node);
    write.sparse("job", record.job);
    write("summary", join(summary, ": "));
    return json_line(write.object) + "\n";
}

Status start(const std::string& program, const std::string& input) {
    // A notice is far smaller than a pipe's buffer.
    const Result<Pipe> pipe = Pipe::open();
    const Status written = pipe ? write_all(pipe->write_end.get(), shorten(input, 60'000)) : pipe.error();
    if (!written) return written.error();
    return start_detached({program}, {"PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"}, time_limit,
                          pipe->read_end.get());
}

}  // namespace

std::vector<Notice> notices_of(const Record& record) {
    std::vector<Notice> notices;
    const Findings faults =
        filtered(record.findings, [&](const Finding& one) { return one.drains() && one.node == record.node; });
    const Finding* cause = faults.empty() ? nullptr : &faults.front();
    for (const Action& action : record.actions) {
        const bool drain = action.kind == ActionKind::Drain;
        if (action.target != record.node || (!drain && action.kind != ActionKind::Resume)) continue;
        if (action.outcome == Outcome::Done)
            notices.push_back({notice(drain ? "drain" : "resume", record, drain ? cause : nullptr, &action)});
        if (action.outcome == Outcome::Capped) notices.push_back({notice("cap", record, cause, &action), "cap"});
    }
    for (const Finding& finding : record.findings) {
        if (notices.size() >= max_notices) break;
        if (finding.code == code::path_cable.name && !finding.between.empty())
            notices.push_back({notice("cable", record, &finding, nullptr), finding.between.front().text()});
        if (finding.code == code::fabric_rail.name)
            notices.push_back(
                {notice("cable", record, &finding, nullptr, {record.node + " is not returned", finding.action}),
                 finding.action});
    }
    return notices;
}

Notice cable_notice(const CheckContext& context, const Finding& finding) {
    return {notice("cable", Record{.time = context.now(), .node = context.node}, &finding, nullptr)};
}

Notice shared_notice(const CheckContext& context, const char* kind, const Finding& finding,
                     const std::vector<std::string>& nodes) {
    const Record record{.time = context.now(), .node = context.node};
    const std::string who =
        "no node is drained for what " + shorten(compress_names(nodes), 200) + " and perhaps others have";
    return {notice(kind, record, &finding, nullptr, {printable(who)})};
}

Notice degraded_notice(const CheckContext& context, const Findings& accepted) {
    const Record record{.time = context.now(), .node = context.node};
    if (accepted.empty()) return {notice("whole", record, nullptr, nullptr, {context.node + " is no longer degraded"})};
    return {notice("degraded", record, &accepted.front(), nullptr, {context.node + " is in service, degraded"})};
}

bool claim_topic(const CheckContext& context, const std::string& topic) {
    const WallTime now = context.now();
    bool due = false;
    const auto note = [&](State& state) {
        for (auto entry = state.told.begin(); entry != state.told.end();)
            entry = std::chrono::abs(now - entry->second) >= silence ? state.told.erase(entry) : std::next(entry);
        due = state.told.emplace(topic, now).second;
    };
    return context.store().change(context.node, note) && due;
}

void send_notice(const CheckContext& context, const Notice& notice) {
    const std::string& program = context.settings.notify_program;
    // The program may lie on a file system that has stopped.
    const auto run = [program, input = notice.json] { return start(program, input); };
    const Status started = context.machine->worker(program).call(Deadline::in(Seconds(0.3)), run);
    if (!started) log_error("NotifyProgram: " + started.error().message);
}

void notify(const CheckContext& context, const Record& record) {
    if (context.settings.notify_program.empty()) return;
    for (const Notice& one : notices_of(record)) {
        if (one.topic.empty() || claim_topic(context, one.topic)) send_notice(context, one);
    }
}

}  // namespace ibcheck::node
