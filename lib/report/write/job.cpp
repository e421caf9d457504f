#include <fmt/core.h>

#include "ibcheck/base/hostlist.hpp"
#include "ibcheck/base/json.hpp"
#include "ibcheck/report/history/history.hpp"
#include "ibcheck/report/job/job_report.hpp"
#include "ibcheck/report/write/node.hpp"

namespace ibcheck::report {

template <class Visit>
void fields(Visit& visit, Stage& stage) {
    visit("time", stage.time);
    visit("nodes", stage.nodes);
    visit("verdict", stage.verdict);
    visit("ports", stage.ports);
    visit("findings", stage.findings);
    visit("actions", stage.actions);
}

namespace {

// A job on a thousand nodes must still end in an answer that can be seen.
constexpr size_t max_lines = 12;

std::string row(const char* label, const std::string& text, const Terminal& terminal) {
    return paragraph(fmt::format("  {:<10}", label), text, terminal);
}

std::string rows(const std::vector<std::string>& lines, const Terminal& terminal) {
    std::string text;
    for (size_t i = 0; i < std::min(lines.size(), max_lines); ++i)
        text += paragraph(std::string(12, ' ') + "- ", lines[i], terminal);
    if (lines.size() > max_lines)
        text += row("", fmt::format("and {} more: see --json", lines.size() - max_lines), terminal);
    return text;
}

std::string stage_text(Event event, const std::optional<Stage>& stage, const Terminal& terminal) {
    const std::string label = name_of(event);
    if (!stage) return row(label.c_str(), "no record", terminal);
    std::vector<std::string> findings;
    for (const Finding& finding : at_least(Severity::Warn, stage->findings))
        findings.push_back(name_of(finding.severity) + ": " + finding.line());
    std::vector<std::string> actions;
    for (const Action& action : stage->actions) actions.push_back(Entry{.action = action}.headline());
    return row(label.c_str(),
               fmt::format("{} on {} at {} UTC ({}{})", name_of(stage->verdict), compress_names(stage->nodes),
                           minute_text(stage->time), count_of(stage->ports, "port"),
                           event == Event::Prolog ? ", level " + name_of(stage->level) : ""),
               terminal) +
           rows(findings, terminal) + rows(actions, terminal);
}

std::string counters_text(const Attempt& attempt, const Terminal& terminal) {
    if (attempt.changes.empty()) return row("counters", "not read", terminal);
    std::map<End, size_t> ends;
    std::vector<std::string> risen;
    for (const auto& [node, changes] : attempt.changes) {
        for (const Change& change : changes) {
            ++ends[change.end];
            if (change.counts.empty()) continue;
            risen.push_back(fmt::format("{} {}{}: {}", node, change.port, change.end == End::Far ? ", switch end" : "",
                                        counts_text(change.counts)));
        }
    }
    return row("counters",
               fmt::format("read at {} and {}; {}", count_of(ends[End::Host], "host end"),
                           count_of(ends[End::Far], "switch end"), risen.empty() ? "none rose" : "these rose:"),
               terminal) +
           rows(risen, terminal);
}

}  // namespace

std::string job_text(const JobReport& report, const std::string& records_path, const Terminal& terminal) {
    std::string text;
    std::vector<std::string> open;
    for (const Attempt& attempt : report.attempts) {
        text += fmt::format("Job {}, attempt {}\n", report.job, attempt.number) +
                stage_text(Event::Prolog, attempt.prolog, terminal) +
                stage_text(Event::Epilog, attempt.epilog, terminal) + counters_text(attempt, terminal) + "\n";
        for (const std::string& line : attempt.not_examined)
            open.push_back(report.attempts.size() > 1 ? fmt::format("(attempt {}) {}", attempt.number, line) : line);
    }
    if (report.note) {
        text += fmt::format("Job {}, AdminComment\n", report.job);
        for (const std::string& line : report.note->lines) text += paragraph("  - ", line, terminal);
        text += "\n";
    }
    open.insert(open.end(), report.not_examined.begin(), report.not_examined.end());
    text += "Not examined\n";
    for (const std::string& line : open) text += paragraph("  - ", line, terminal);
    for (const std::string& line : report.intake.losses()) text += paragraph("  - ", line, terminal);
    if (report.attempts.empty() || report.answer <= Answer::Unknown) {
        // Not folded, so that it can be pasted.
        text += fmt::format(
            "\nTo collect every node's records:\n  nodes=$(sacct -nXPD -o nodelist -j {0} | paste -sd,)\n"
            "  clush -w \"$nodes\" 'cat {1}*' |\n    ibcheck job {0} --records -\n",
            report.job, printable(records_path));
    }
    constexpr std::array words{"No, as far as these records show.", "Cannot tell.", "Possibly.", "Yes."};
    return text + "\n" +
           paragraph(
               "",
               fmt::format("Was it the network? {} {}", words.at(static_cast<size_t>(report.answer)), report.reason),
               terminal);
}

Json::Value job_json(const JobReport& report) {
    JsonWriter write;
    write("format", format_version);
    write("job", report.job);
    write("answer", report.answer);
    write("reason", report.reason);
    write("not_examined", report.not_examined);
    write("notes", report.intake.losses());
    if (report.note) {
        JsonWriter note;
        note("stops", report.note->stops);
        note("attempt", report.note->attempt);
        note("lines", report.note->lines);
        write.object["admin_comment"] = note.object;
    }
    Json::Value& list = write.object["attempts"] = Json::arrayValue;
    for (const Attempt& attempt : report.attempts) {
        JsonWriter one;
        one("attempt", attempt.number);
        one("prolog", attempt.prolog);
        if (attempt.prolog) one.object["prolog"]["level"] = to_json(attempt.prolog->level);
        one("epilog", attempt.epilog);
        one("changes", attempt.changes);
        one("answer", attempt.answer);
        one("reason", attempt.reason);
        one("not_examined", attempt.not_examined);
        list.append(std::move(one.object));
    }
    return std::move(write.object);
}

}  // namespace ibcheck::report
