#include "ibcheck/report/history/history.hpp"

#include <fmt/core.h>

#include <utility>

#include "ibcheck/base/hostlist.hpp"

namespace ibcheck::report {
namespace {

void cut_to(std::string& text, size_t bytes) {
    if (text.size() > bytes) text = shorten(text, bytes);
}

std::string nodes_text(const NodeSet& nodes) {
    return fmt::format("{}{} ({})", nodes.more ? "over " : "", count_of(nodes.names.size(), "node"),
                       shorten(nodes.text(), 200));
}

// "drained 2 nodes (n[1-2]) and stopped 3 jobs", or empty.
std::string actions_text(const Totals& totals, const char* drain, const char* resume, const char* stop,
                         const char* signal) {
    std::vector<std::string> parts;
    if (totals.drains.times.count > 0) parts.push_back(drain + nodes_text(totals.drains.nodes));
    if (totals.resumes.times.count > 0) parts.push_back(resume + nodes_text(totals.resumes.nodes));
    if (totals.stops.times.count > 0) parts.push_back(stop + count_of(totals.stops.times.count, "job"));
    if (totals.mid_job_stops.times.count > 0)
        parts.push_back(stop + count_of(totals.mid_job_stops.times.count, "running job"));
    if (totals.signals.times.count > 0) parts.push_back(signal + count_of(totals.signals.times.count, "running job"));
    return list_of(parts, "and");
}

std::string cap_text(const Totals& capped) {
    const Times& refusals = capped.drains.times;
    std::string text = refusals.count == 0
                           ? "MaxDrained refused no drain."
                           : fmt::format("MaxDrained was reached, last at {}: it kept {} in service with a fault.",
                                         minute_text(refusals.last), nodes_text(capped.drains.nodes));
    if (capped.stops.times.count > 0)
        text += fmt::format(" MaxRequeues let {} start on a fault.", count_of(capped.stops.times.count, "job"));
    if (capped.mid_job_stops.times.count > 0)
        text +=
            fmt::format(" MaxRequeues let {} run on with a fault.", count_of(capped.mid_job_stops.times.count, "job"));
    return text;
}

std::string done_text(const Totals& done) {
    std::string text =
        fmt::format("{} of {}, {}, {} stopped before the start", count_of(done.drains.times.count, "drain"),
                    count_of(done.drains.nodes.names.size(), "node"), count_of(done.resumes.times.count, "resume"),
                    count_of(done.stops.times.count, "job"));
    if (done.mid_job_stops.times.count > 0) text += fmt::format(", {} in mid-run", done.mid_job_stops.times.count);
    if (done.signals.times.count > 0) text += fmt::format(", {} sent", count_of(done.signals.times.count, "signal"));
    return text + ".";
}

std::string no_records_text(const History& history) {
    if (history.intake.asked) return "No records of the period came from the nodes.";
    const Period& period = history.period;
    const std::string later = period.until ? ", " + count_of(history.later, "later record") : "";
    return fmt::format("No records{} in {} ({}{}, {}).", period.since || period.until ? " of the period" : "",
                       count_of(history.intake.files, "file"), count_of(history.earlier, "earlier record"), later,
                       count_of(history.intake.unrelated, "other line"));
}

}  // namespace

void NodeSet::add(const std::string& name, size_t limit) {
    names.insert(name);
    if (names.size() <= limit) return;
    names.erase(std::prev(names.end()));
    more = true;
}

std::string NodeSet::text() const {
    return compress_names({names.begin(), names.end()}) + (more ? " and more" : "");
}

std::string Offender::account() const {
    std::vector<std::string> parts;
    for (const auto& [name, count] : codes) parts.push_back(count == 1 ? name : fmt::format("{} x{}", name, count));
    return fmt::format("drained {} times ({})", drains.count, join(parts, ", "));
}

Finding Suspect::finding() const {
    std::vector<std::string> ids;
    for (const JobId job : jobs) ids.push_back(std::to_string(job));
    Finding finding = (broken > 0 ? code::path_broken : code::pair_flaky)(
        fmt::format("named {} times ({} broken, {} flaky), against {}; last in {} {}", named.count, broken,
                    named.count - broken, partners.text(), ids.size() == 1 ? "job" : "jobs", join(ids, ", ")));
    finding.severity = Severity::Warn;
    finding.node = node;
    finding.port = port;
    finding.cable = cable;
    finding.action = "run ibcheck sweep on this node and its neighbours, and ibqueryerrors on its switch";
    return finding;
}

std::string Symptom::text() const {
    std::string text = fmt::format("{} {}{}", name, is_counter ? '+' : 'x', amount);
    if (is_counter && end == End::Far) text += " at the far end";
    text += fmt::format(" in {}d", days);
    if (usual) text += fmt::format(" (peers: {:.0f})", *usual);
    if (course == Course::Unknown) return text;
    if (course == Course::Steady) return text + ", steady";
    return fmt::format("{}, {}: {} in the last {}, {} in the {} before", text, name_of(course), lately,
                       brief(lately_span), before, brief(before_span));
}

std::vector<std::string> AtRisk::evidence() const {
    std::vector<std::string> lines;
    for (const Symptom& symptom : symptoms) lines.push_back(symptom.text());
    if (returned) {
        lines.push_back(fmt::format("{} since its return at {}", clean ? "nothing stands out" : "errors are counted",
                                    minute_text(*returned)));
    } else if (drained) {
        lines.push_back(fmt::format("drained at {}, and no return is recorded", minute_text(*drained)));
    }
    return lines;
}

Trouble& Trouble::operator+=(const Trouble& other) {
    drains += other.drains;
    faults += other.faults;
    warnings += other.warnings;
    return *this;
}

std::string Trouble::text() const {
    std::vector<std::string> parts;
    for (const auto& [count, noun] :
         {std::pair(drains, "drain"), std::pair(faults, "fault"), std::pair(warnings, "warning")}) {
        if (count > 0) parts.push_back(count_of(count, noun));
    }
    return join(parts, ", ");
}

std::vector<std::pair<std::string, std::string>> History::summary() const {
    if (checks.count == 0 && done.drains.times.count == 0) return {{"checks", no_records_text(*this)}};
    if (checks.count == 0) return {{"checks", no_records_text(*this)}, {"done", done_text(done)}};
    std::vector<std::pair<std::string, std::string>> lines{
        {"checks", fmt::format("{} on {}, from {} to {} UTC: {} ok, {} warn, {} unknown, {} fault.", checks.count,
                               count_of(nodes, "node"), minute_text(checks.first), minute_text(checks.last),
                               verdicts.at("ok"), verdicts.at("warn"), verdicts.at("unknown"), verdicts.at("fault"))},
        {"done", done_text(done)}};
    if (const std::string text = actions_text(observed, "drained ", "resumed ", "stopped ", "signalled ");
        !text.empty())
        lines.emplace_back("observed", fmt::format("Under Mode=enforce, ibcheck would have {}.", text));
    if (const std::string text = actions_text(failed, "drain ", "resume ", "stop ", "signal "); !text.empty())
        lines.emplace_back("failed", fmt::format("ibcheck tried and failed to {}.", text));
    lines.emplace_back("cap", cap_text(capped));
    return lines;
}

std::vector<std::string> History::notes_on_records() const {
    return filtered(notes, [this](const std::string& note) { return !contains(intake.missing, note); });
}

void clip(Record& record) {
    cut_to(record.node, 64);
    for (Finding& finding : record.findings) {
        Cable& cable = finding.cable;
        for (std::string* name :
             {&finding.code, &finding.node, &finding.port, &finding.peer, &finding.peer_port, &cable.guid, &cable.pci,
              &cable.model, &cable.firmware, &cable.switch_guid, &cable.part, &cable.serial}) {
            cut_to(*name, 64);
        }
        for (std::string* text :
             {&finding.observed, &finding.expected, &finding.action, &cable.switch_name, &cable.switch_port_name})
            cut_to(*text, 300);
        for (SwitchPort& end : finding.between) {
            cut_to(end.name, 300);
            cut_to(end.guid, 64);
        }
    }
    for (Action& action : record.actions) {
        cut_to(action.target, 64);
        cut_to(action.detail, 300);
    }
}

bool is_of_uplink(const Finding& finding) {
    return finding.code == code::fabric_uplinks.name || finding.code == code::fabric_slow.name;
}

bool bears_on_traffic(const Finding& finding) {
    if (is_of_uplink(finding)) return false;
    return finding.severity == Severity::Fault ||
           (finding.severity == Severity::Warn && !starts_with(finding.code, "stack.") &&
            finding.code != code::counter_saturated.name && finding.code != code::pair_untested.name);
}

std::string minute_text(WallTime time) {
    std::string text = iso_time(time);
    text[text.find('T')] = ' ';
    return text.substr(0, text.rfind(':'));
}

}  // namespace ibcheck::report
