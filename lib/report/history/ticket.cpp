#include "ibcheck/report/history/ticket.hpp"

#include <fmt/core.h>

#include "ibcheck/report/history/drains.hpp"

namespace ibcheck::report {
namespace {

constexpr size_t max_ports = 64;
constexpr size_t max_findings = 32;  // kinds, on one port
constexpr size_t max_rises = 200;    // of one port
constexpr size_t max_counters = 32;  // in one rise
constexpr size_t max_steps = 200;
constexpr size_t max_swaps = 200;

std::string state_of(const slurm::NodeStatus& status) {
    if (slurm::drained_by_us(status)) return "drained by ibcheck";
    if (status.drained) return "drained, not by ibcheck";
    return status.down ? "down" : "in service";
}

// A finding on a pair may name the node second. It then has no facts about this end's cable.
std::string own_port(const Finding& finding, const std::string& node) {
    return finding.node == node ? finding.port : finding.peer_port;
}

// Null for a check that is no test between nodes in its own right.
const char* title_of_test(Event event) {
    if (event == Event::FollowUp) return "follow-up test";
    if (event == Event::MidJob) return "pair test while the job ran";
    return event == Event::AfterJob ? "pair test after the job" : nullptr;
}

std::string result_of(const Record& record, const Findings& own) {
    if (own.empty())
        return fmt::format("nothing found; {} with other nodes passed", count_of(record.exchanges, "exchange"));
    return own.front().line() + (own.size() > 1 ? fmt::format(", and {} more", own.size() - 1) : "");
}

void note_gaps(const Ticket::Link& link, const std::string& node, std::vector<std::string>& missing) {
    const Cable& cable = link.cable;
    std::vector<std::string> facts;
    for (const auto& [name, value] :
         {std::pair("model", cable.model), std::pair("firmware", cable.firmware), std::pair("port GUID", cable.guid),
          std::pair("PCI address", cable.pci), std::pair("far end", cable.far_end())}) {
        if (value.empty()) facts.emplace_back(name);
    }
    if (!facts.empty()) {
        missing.push_back(fmt::format("The {} of {}: ibcheck check --json on {} shows what the node can see.",
                                      list_of(facts, "and"), link.port, node));
    }
    if (link.serial.empty()) {
        missing.push_back(fmt::format("The serial number of the cable of {}: {}", link.port,
                                      link.serial_command.empty() ? "read it from the cable's label."
                                                                  : "on " + node + ", run " + link.serial_command));
    }
}

}  // namespace

TicketBuilder::Port* TicketBuilder::port(const std::string& name) {
    if (ports_.size() < max_ports || ports_.count(name) > 0) return &ports_[name];
    cut_ = true;
    return nullptr;
}

void TicketBuilder::add_finding(const Finding& finding, JobId job, WallTime time) {
    Port* one = port(own_port(finding, node_));
    if (one == nullptr) return;
    // A port that is down cannot ask what it is cabled to, so the far end is the last that was known.
    if (finding.node == node_) {
        const bool later = time >= one->cable_seen;
        Cable merged = later ? finding.cable : one->cable;
        const Cable& older = later ? one->cable : finding.cable;
        if (merged.far_end().empty()) {
            merged.switch_name = older.switch_name;
            merged.switch_guid = older.switch_guid;
            merged.switch_port = older.switch_port;
            merged.switch_port_name = older.switch_port_name;
        }
        for (std::string Cable::*fact :
             {&Cable::guid, &Cable::pci, &Cable::model, &Cable::firmware, &Cable::part, &Cable::serial}) {
            if ((merged.*fact).empty()) merged.*fact = older.*fact;
        }
        one->cable = merged;
        one->cable_seen = std::max(one->cable_seen, time);
    }
    const std::pair kind(finding.code, finding.severity);
    if (!bears_on_traffic(finding) || (one->findings.size() == max_findings && one->findings.count(kind) == 0)) return;
    // The leader, both ends of a pair and Slurm's Comment may each tell of it.
    if (!seen_.note_shared(fingerprint(job, finding.node, finding.key(), finding.peer, name_of(finding.severity)), time)
             .second)
        return;
    Ticket::Symptom& symptom = one->findings[kind];
    symptom.times.add(time);
    if (symptom.times.last == time) symptom.latest = finding;
}

void TicketBuilder::add_changes(const Record& record) {
    for (const Change& change : record.changes) {
        Port* one = port(shorten(change.port, 64));
        if (one == nullptr) continue;
        if (!seen_.note(fingerprint(fingerprint_of_check(record), change.port))) one->readings.add(record.time);
        if (change.counts.empty()) continue;
        Counts& counts = one->rises[{record.time, record.job, change.end}];
        for (const auto& [name, count] : change.counts) {
            if (counts.size() < max_counters) counts[shorten(name, 64)] = count;
        }
        if (one->rises.size() <= max_rises) continue;
        one->rises.erase(one->rises.begin());
        cut_ = true;
    }
}

void TicketBuilder::add_step(Ticket::Step step, WallTime time) {
    step.times.add(time);
    // Within one second, a test comes before a drain, and a drain before a resume.
    char order = '0';
    if (step.step == name_of(ActionKind::Drain)) order = '1';
    if (step.step == name_of(ActionKind::Resume)) order = '2';
    steps_.emplace(std::pair(time, order + step.text), step);
    if (steps_.size() <= max_steps) return;
    steps_.erase(steps_.begin());
    cut_ = true;
}

void TicketBuilder::add_steps(const Record& record) {
    const Findings own = at_least(Severity::Warn, concerning(node_, record.findings));
    const char* test = title_of_test(record.event);
    // A long job may be tested again and again, which must not push the drains out. Each outcome is told once.
    const auto is_repeat = [&] {
        return record.event == Event::MidJob &&
               seen_.note(fingerprint(name_of(record.event), record.job, record.attempt, name_of(verdict_of(own))))
                   .has_value();
    };
    if (test != nullptr && record.node == node_ && !is_repeat()) {
        add_step(Ticket::Step{.step = name_of(record.event),
                              .outcome = name_of(verdict_of(own)),
                              .job = record.job,
                              .text = fmt::format("{}: {}", test, result_of(record, own))},
                 record.time);
    }
    for (const Action& action : record.actions) {
        const bool drain = action.kind == ActionKind::Drain;
        if (action.target != node_ || action.outcome == Outcome::Already) continue;
        if (!drain && action.kind != ActionKind::Resume) continue;
        Ticket::Step step{.step = name_of(action.kind),
                          .outcome = name_of(action.outcome),
                          .job = record.job,
                          .text = action.sentence(true)};
        if (!own.empty() && (drain || !action.in_effect())) step.text += ": " + own.front().line();
        // A node and its leader may each record the same drain.
        const Fingerprint same = fingerprint(step.step, step.outcome, record.job, record.attempt);
        if (drain && record.job != 0 && !seen_.note_shared(same, record.time).second) continue;
        if (action.in_effect() || record.event == Event::Resume) {
            add_step(step, record.time);
            continue;
        }
        Ticket::Step& known = withheld_[step.step + step.outcome];
        step.times = known.times;
        step.times.add(record.time);
        known.times = step.times;
        if (step.times.last == record.time) known = step;
    }
}

void TicketBuilder::add(Record record) {
    clip(record);
    add_parts(record);
    erase_where(record.findings, is_of_uplink);
    const Findings own = concerning(node_, record.findings);
    const auto on_node = [&](const Action& action) { return action.target == node_; };
    if (record.node != node_ && own.empty() && !any_in(record.actions, on_node)) return;
    named_ = true;
    if (since_ && record.time < *since_) return;
    for (const Finding& finding : own) add_finding(finding, record.job, record.time);
    if (record.node == node_) {
        has_own_ = true;
        add_changes(record);
    }
    if (!seen_.note(fingerprint_of_check(record))) add_steps(record);
}

void TicketBuilder::add_slurm(Ticket& ticket, const slurm::NodeStatus& status) {
    ticket.state = state_of(status);
    ticket.reason = status.reason;
    if (!status.reason.empty() && status.reason_time != WallTime()) ticket.reason_time = status.reason_time;
    // The Comment outlives a resume by scontrol.
    std::optional<Evidence> evidence =
        slurm::drained_by_us(status) ? slurm::evidence_of(status) : slurm::parse_node_comment(status.comment);
    if (!evidence) return;
    evidence->finding.node = node_;
    add_finding(evidence->finding, evidence->job, evidence->time);
    parts_.add(evidence->finding, evidence->time);
    const bool recorded = any_in(steps_, [&](const auto& entry) {
        return entry.second.step == name_of(ActionKind::Drain) &&
               std::chrono::abs(entry.first.first - evidence->time) <= std::chrono::minutes(10);
    });
    if (!recorded) {
        add_step(Ticket::Step{.step = name_of(ActionKind::Drain),
                              .outcome = name_of(Outcome::Done),
                              .job = evidence->job,
                              .text = node_ + " drained, according to Slurm: " + evidence->finding.line()},
                 evidence->time);
    }
    const bool resumed = any_in(steps_, [&](const auto& entry) {
        return entry.second.step == name_of(ActionKind::Resume) && entry.second.outcome == name_of(Outcome::Done) &&
               entry.first.first >= evidence->time;
    });
    if (!status.drained && !status.down && !resumed) {
        ticket.missing.push_back(fmt::format(
            "How {} came back after the drain of {}: a resume by scontrol leaves no record, and proves nothing.", node_,
            minute_text(evidence->time)));
    }
}

void TicketBuilder::add_links(Ticket& ticket) {
    for (const auto& [name, one] : ports_) {
        Ticket::Link link{.port = name,
                          .cable = one.cable,
                          .serial = one.cable.serial,
                          .serial_command = serial_command(Finding{.cable = one.cable}),
                          .readings = one.readings};
        for (const auto& entry : one.findings) link.findings.push_back(entry.second);
        std::stable_sort(link.findings.begin(), link.findings.end(),
                         [](const auto& a, const auto& b) { return a.times.last > b.times.last; });
        for (const auto& [key, counts] : one.rises) {
            link.rises.push_back(
                {.time = std::get<0>(key), .job = std::get<1>(key), .end = std::get<2>(key), .counts = counts});
        }
        if (name.empty()) {
            ticket.findings = link.findings;
        } else if (!link.findings.empty() || !link.rises.empty()) {
            ticket.links.push_back(std::move(link));
        }
    }
    std::stable_sort(ticket.links.begin(), ticket.links.end(), [](const auto& a, const auto& b) {
        return a.findings.empty() != b.findings.empty() ? b.findings.empty() : natural_less(a.port, b.port);
    });
    for (const Ticket::Link& link : ticket.links) note_gaps(link, node_, ticket.missing);
    if (!ticket.links.empty())
        ticket.missing.emplace_back("The switch's model, firmware and serial number: ibcheck does not record them.");
}

void TicketBuilder::add_swaps(Ticket& ticket) const {
    ticket.parts = filtered(parts_.notes(since_), [&](const PartNote& note) {
        return note.before.node == node_ || note.after.node == node_;
    });
    if (ticket.parts.size() > max_swaps || parts_.overflowed())
        ticket.missing.emplace_back("Some swaps of parts: there were too many to follow.");
    ticket.parts.resize(std::min(ticket.parts.size(), max_swaps));
}

Result<Ticket> TicketBuilder::finish(const Intake& intake, const Result<std::vector<slurm::NodeStatus>>& nodes,
                                     WallTime now) && {
    Ticket ticket{.node = node_, .made = now};
    const auto own = filtered(nodes.value_or({}), [&](const auto& status) { return status.name == node_; });
    if (own.empty()) {
        const std::string why = nodes ? "Slurm has no such node" : nodes.error().message;
        if (!named_)
            return Error{printable(fmt::format("--ticket {}: no record names it, and {}", shorten(node_, 64), why))};
        ticket.missing.push_back("Slurm's Reason and Comment: " + why + ".");
    } else {
        add_slurm(ticket, own.front());
    }
    if (!has_own_) {
        ticket.missing.push_back(
            fmt::format("The counters' history, and most of what was tried: no record from {0} was read. Run this on "
                        "{0}, or give its records with --records.",
                        node_));
    } else if (!any_in(ports_, [](const auto& entry) { return entry.second.readings.count > 0; })) {
        ticket.missing.emplace_back("The counters' history: no record has the counters of a job.");
    }
    add_links(ticket);
    add_swaps(ticket);
    for (const auto& entry : steps_) ticket.tried.push_back(entry.second);
    for (const auto& entry : withheld_) ticket.tried.push_back(entry.second);
    std::stable_sort(ticket.tried.begin(), ticket.tried.end(),
                     [](const auto& a, const auto& b) { return a.times.last < b.times.last; });
    if (cut_) {
        ticket.missing.push_back(
            fmt::format("Older history: a ticket keeps {} ports, the latest {} rises of each, and the latest {} steps.",
                        max_ports, max_rises, max_steps));
    }
    append(ticket.missing, intake.losses());
    return ticket;
}

}  // namespace ibcheck::report
