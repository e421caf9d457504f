#include <fmt/core.h>

#include "ibcheck/base/hostlist.hpp"
#include "ibcheck/base/json.hpp"
#include "ibcheck/report/history/history.hpp"
#include "ibcheck/report/job/job_report.hpp"
#include "ibcheck/report/write/node.hpp"

namespace ibcheck {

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

std::string row(const char* label, const std::string& text, const Screen& screen) {
    return paragraph(fmt::format("  {:<10}", label), text, screen);
}

std::string rows(const std::vector<std::string>& lines, const Screen& screen) {
    std::string text;
    for (size_t i = 0; i < std::min(lines.size(), max_lines); ++i)
        text += paragraph(std::string(12, ' ') + "- ", lines[i], screen);
    if (lines.size() > max_lines)
        text += row("", fmt::format("and {} more: see --json", lines.size() - max_lines), screen);
    return text;
}

std::string stage_text(Event event, const std::optional<Stage>& stage, const Screen& screen) {
    const std::string label = name_of(event);
    if (!stage) return row(label.c_str(), "no record", screen);
    std::vector<std::string> findings;
    for (const Finding& finding : at_least(Severity::Warn, stage->findings))
        findings.push_back(name_of(finding.severity) + ": " + finding.line());
    std::vector<std::string> actions;
    for (const Action& action : stage->actions) actions.push_back(Entry{action}.headline());
    return row(label.c_str(),
               fmt::format("{} on {} at {} UTC ({}{})", name_of(stage->verdict), compress_names(stage->nodes),
                           minute_text(stage->time), count_of(stage->ports, "port"),
                           event == Event::Prolog ? ", level " + name_of(stage->level) : ""),
               screen) +
           rows(findings, screen) + rows(actions, screen);
}

std::string counters_text(const Attempt& attempt, const Screen& screen) {
    if (attempt.changes.empty()) return row("counters", "not read", screen);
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
               screen) +
           rows(risen, screen);
}

}  // namespace

std::string inquiry_text(const Inquiry& inquiry, const std::string& records_path, const Screen& screen) {
    std::string text;
    std::vector<std::string> open;
    for (const Attempt& attempt : inquiry.attempts) {
        text += fmt::format("Job {}, attempt {}\n", inquiry.job, attempt.number) +
                stage_text(Event::Prolog, attempt.prolog, screen) + stage_text(Event::Epilog, attempt.epilog, screen) +
                counters_text(attempt, screen) + "\n";
        for (const std::string& line : attempt.not_examined)
            open.push_back(inquiry.attempts.size() > 1 ? fmt::format("(attempt {}) {}", attempt.number, line) : line);
    }
    if (inquiry.note) {
        text += fmt::format("Job {}, AdminComment\n", inquiry.job);
        for (const std::string& line : inquiry.note->lines) text += paragraph("  - ", line, screen);
        text += "\n";
    }
    open.insert(open.end(), inquiry.not_examined.begin(), inquiry.not_examined.end());
    text += "Not examined\n";
    for (const std::string& line : open) text += paragraph("  - ", line, screen);
    for (const std::string& line : inquiry.intake.losses()) text += paragraph("  - ", line, screen);
    if (inquiry.attempts.empty() || inquiry.answer <= Answer::Unknown) {
        // Not folded, so that it can be pasted.
        text += fmt::format(
            "\nTo collect every node's records:\n  nodes=$(sacct -nXPD -o nodelist -j {0} | paste -sd,)\n"
            "  clush -w \"$nodes\" 'cat {1}*' |\n    ibcheck job {0} --records -\n",
            inquiry.job, printable(records_path));
    }
    constexpr std::array words{"No, as far as these records show.", "Cannot tell.", "Possibly.", "Yes."};
    return text + "\n" +
           paragraph(
               "",
               fmt::format("Was it the network? {} {}", words.at(static_cast<size_t>(inquiry.answer)), inquiry.reason),
               screen);
}

Json::Value inquiry_json(const Inquiry& inquiry) {
    JsonWriter write;
    write("format", format_version);
    write("job", inquiry.job);
    write("answer", inquiry.answer);
    write("reason", inquiry.reason);
    write("not_examined", inquiry.not_examined);
    write("notes", inquiry.intake.losses());
    if (inquiry.note) {
        JsonWriter note;
        note("stops", inquiry.note->stops);
        note("attempt", inquiry.note->attempt);
        note("lines", inquiry.note->lines);
        write.object["admin_comment"] = note.object;
    }
    Json::Value& list = write.object["attempts"] = Json::arrayValue;
    for (const Attempt& attempt : inquiry.attempts) {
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

}  // namespace ibcheck
