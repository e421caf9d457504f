#include <set>

#include "ibcheck/judge/early_signs.hpp"

namespace ibcheck::judge {
namespace {

using Kind = KernelMessage::Kind;
using Messages = std::vector<KernelMessage>;

Finding quoting(const Code& kind, const Port& port, const KernelMessage& message, Severity severity) {
    Finding finding = kind(port, "the kernel logged \"" + message.text + "\"");
    finding.severity = severity;
    finding.doubtful = &kind == &code::adapter_failed && severity < Severity::Fault;
    return finding;
}

// An administrator's reset also gives an outage and a recovery, so an adapter that is back is at fault only if it has
// failed by itself under a job.
std::optional<Finding> judge_outages(const Port& port, const Messages& messages, bool reloaded,
                                     std::optional<Seconds> job_start) {
    const auto in_job = [&](const KernelMessage& message) { return job_start && message.at >= *job_start; };
    const KernelMessage* cause = nullptr;
    bool back = false;
    for (const KernelMessage& message : messages) {
        if (message.kind == Kind::Recovery) back = true;
        if (message.kind != Kind::Failure && message.kind != Kind::Outage) continue;
        back = false;
        const auto weight = [&](const KernelMessage& one) { return std::pair(in_job(one), one.kind == Kind::Failure); };
        if (cause == nullptr || weight(message) > weight(*cause)) cause = &message;
    }
    if (cause == nullptr) return std::nullopt;
    Finding finding = quoting(code::adapter_failed, port, *cause, Severity::Fault);
    const bool before_job = job_start && !in_job(*cause);
    if (before_job) finding.observed += " before the job began";
    const auto lowered = [&](Severity severity, const char* action) {
        finding.severity = severity;
        finding.doubtful = true;
        finding.action = action;
        return finding;
    };
    const char* if_reset =
        "none if somebody reset it; otherwise read dmesg, and update the firmware if it happens again";
    if (!port.active() && !port.has_lid() && !port.remembered)
        return lowered(Severity::Warn, "none if the card is not used; otherwise read dmesg");
    // A job can make one command time out, and a reload of the driver logs no recovery.
    const bool outlived = port.active() && (before_job || cause->kind == Kind::Outage);
    if (!back && !reloaded) return outlived ? lowered(Severity::Warn, if_reset) : finding;
    finding.observed += ", and it has been reset since";
    if (in_job(*cause) && cause->kind == Kind::Failure) return finding;
    return lowered(before_job ? Severity::Info : Severity::Warn, if_reset);
}

// From Linux 6.15 mlx5 logs every syndrome, and it resets the adapter for only some.
Messages with_syndromes_weighed(Messages messages, const Port& port) {
    const auto is_fatal = [](const KernelMessage& message) {
        return message.needs_reset || message.kind == Kind::Failure || message.kind == Kind::Recovery;
    };
    const bool failed = !port.active() || any_in(messages, is_fatal);
    for (KernelMessage& message : messages) {
        if (message.kind == Kind::Syndrome) message.kind = failed ? Kind::Failure : Kind::Warning;
    }
    return messages;
}

void judge_adapter(const Port& port, const Messages& messages, const CounterHistory& history,
                   std::optional<Seconds> job_start, Findings& findings) {
    const auto log = history.ports.find(port.key());
    const bool reloaded = log != history.ports.end() && log->second.generation != port.adapter.generation;
    const std::optional<Finding> outage = judge_outages(port, messages, reloaded, job_start);
    if (outage) findings.push_back(*outage);
    const auto first_of = [&](Kind kind) {
        return std::find_if(messages.begin(), messages.end(), [&](const auto& one) { return one.kind == kind; });
    };
    if (const auto warning = first_of(Kind::Warning); warning != messages.end() && !outage) {
        findings.push_back(quoting(code::adapter_failed, port, *warning, Severity::Warn));
        findings.back().action = "it still works; read dmesg, and check the card's cooling";
    }
    if (const auto module = first_of(Kind::BadModule); module != messages.end())
        findings.push_back(quoting(code::link_quality, port, *module, Severity::Warn));
}

}  // namespace

Findings judge_kernel_log(const Snapshot& snapshot, const CounterHistory& history, std::optional<Seconds> job_start) {
    if (!snapshot.kernel_log) return {};
    const bool marked = history.next_message && history.boot_id == snapshot.boot_id;
    Findings findings;
    std::set<std::string> seen;
    for (const Port& port : snapshot.ports) {
        const std::string& pci = port.adapter.pci.empty() ? port.adapter.parent_pci : port.adapter.pci;
        // Nobody minds a spare port's empty cage or its card.
        const bool spare = port.state == PortState::Down && !port.has_lid() && !port.remembered;
        if (!port.checked || spare || !seen.insert(pci).second) continue;
        const Messages messages = filtered(snapshot.kernel_log->messages, [&](const KernelMessage& message) {
            return message.pci == pci && (!marked || message.number >= *history.next_message);
        });
        judge_adapter(port, with_syndromes_weighed(messages, port), history, marked ? job_start : std::nullopt,
                      findings);
    }
    if (marked) return findings;
    // These may be months old, and long dealt with.
    for (Finding& finding : findings) {
        Finding note = code::check_skipped("not judged, since it may be old: " + finding.observed);
        note.port = finding.port;
        finding = note;
    }
    return findings;
}

}  // namespace ibcheck::judge
