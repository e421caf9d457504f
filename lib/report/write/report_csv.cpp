// One table, whose first column says what a row is.
#include <fmt/core.h>

#include "ibcheck/report/write/report.hpp"
#include "parts.hpp"

namespace ibcheck::report {
namespace {

std::string csv_cell(const std::string& raw) {
    std::string text = printable(raw);
    // A spreadsheet runs a cell that starts like a formula, quoted or not.
    if (trim(text).find_first_of("=+-@") == 0) text.insert(text.begin(), '\'');
    // In much of the world a spreadsheet splits at semicolons.
    if (text.find_first_of(",;\"") == std::string::npos) return text;
    std::string quoted = "\"";
    for (const char letter : text) quoted.append(letter == '"' ? 2 : 1, letter);
    return quoted + '"';
}

std::string number(uint64_t value) {
    return value == 0 ? "" : std::to_string(value);
}

struct Row {
    std::string kind;
    Times times;
    Finding finding;
    std::string detail;
    JobId job = 0;
    std::string action, outcome;
    std::string rank;
    bool mid_job = false;
    std::optional<double> value, before;

    std::vector<std::pair<const char*, std::string>> columns() const {
        const Cable& cable = finding.cable;
        const auto time = [](WallTime when) { return when == WallTime() ? "" : iso_time(when); };
        return {{"kind", kind},
                {"time", time(times.last)},
                {"first", time(times.first)},
                {"count", times.count == 0 && kind != "total" ? "" : std::to_string(times.count)},
                {"action", action},
                {"outcome", outcome},
                {"job", number(job)},
                {"node", finding.node},
                {"port", finding.port},
                {"switch", switch_of(finding)},
                {"switch_port", cable.switch_port == 0 ? "" : std::to_string(cable.switch_port)},
                {"code", finding.code},
                {"observed", finding.observed},
                {"expected", finding.expected},
                {"next", finding.action},
                {"detail", detail},
                {"guid", cable.guid},
                {"pci", cable.pci},
                {"model", cable.model},
                {"firmware", cable.firmware},
                {"switch_guid", cable.switch_guid},
                {"serial_command", serial_command(finding)},
                {"rank", rank},
                {"score", ""},  // it holds the place of the columns after it
                {"serial", cable.serial},
                {"switch_port_name", cable.switch_port_name},
                {"mid_job", mid_job ? "yes" : ""},
                {"value", figure_text(value)},
                {"before", figure_text(before)}};
    }
};

Finding on_node(const std::optional<Finding>& cause, const std::string& node) {
    Finding finding = cause.value_or(Finding());
    finding.node = node;
    return finding;
}

Row row_of(const char* kind, const Entry& entry) {
    const Action& action = entry.action;
    const bool of_node = action.kind == ActionKind::Drain || action.kind == ActionKind::Resume;
    return Row{.kind = kind,
               .times = entry.times,
               .finding = of_node ? on_node(entry.cause, action.target) : entry.cause.value_or(Finding()),
               .detail = action.detail,
               .job = entry.job,
               .action = name_of(action.kind),
               .outcome = name_of(action.outcome),
               .mid_job = entry.mid_job};
}

void add_overview(std::vector<Row>& rows, const Overview& overview) {
    const Times period{0, overview.since, overview.until};
    rows.push_back(Row{
        .kind = "cluster", .times = period, .detail = overview.cluster, .value = static_cast<double>(overview.nodes)});
    for (const KeyFigure& figure : overview.figures) {
        rows.push_back(Row{
            .kind = "figure", .times = period, .detail = figure.name, .value = figure.value, .before = figure.before});
    }
    for (const std::string& node : overview.unanswered)
        rows.push_back(Row{.kind = "unanswered", .finding = on_node(std::nullopt, node)});
    for (const OpenRepair& repair : overview.open_repairs) {
        rows.push_back(Row{.kind = "repair",
                           .times = {0, repair.drain.time, repair.drain.time},
                           .finding = repair.drain.finding,
                           .job = repair.drain.job,
                           .rank = std::to_string(repair.rank),
                           .value = repair.node_hours});
    }
    for (const Outage& outage : overview.outages) {
        rows.push_back(Row{.kind = "outage",
                           .times = {0, outage.start, outage.ending == Outage::Ending::Open ? WallTime() : outage.end},
                           .finding = on_node(std::nullopt, outage.node),
                           .detail = name_of(outage.source),
                           .outcome = name_of(outage.ending)});
    }
    if (overview.before_since) rows.push_back(Row{.kind = "note", .detail = overview.comparison()});
    for (const std::string& note : overview.notes) rows.push_back(Row{.kind = "note", .detail = note});
}

void add_history(std::vector<Row>& rows, const History& history) {
    for (const Entry& entry : history.events) rows.push_back(row_of("event", entry));
    for (const Entry& entry : history.withheld) rows.push_back(row_of("withheld", entry));
    for (const Offender& one : history.offenders)
        rows.push_back(Row{.kind = "offender",
                           .times = one.drains,
                           .finding = on_node(one.latest, one.node),
                           .detail = one.account()});
    for (const Suspect& one : history.suspects)
        rows.push_back(
            Row{.kind = "suspect", .times = one.named, .finding = one.finding(), .detail = one.partners.text()});
    for (const AtRisk& one : history.trends) {
        rows.push_back(Row{.kind = "trend",
                           .times = {.last = one.symptoms.front().last},
                           .finding = {.node = one.node, .port = one.port, .cable = one.cable},
                           .detail = join(one.evidence(), "; "),
                           .rank = std::to_string(one.rank)});
    }
    if (!history.trends.empty()) rows.push_back(Row{.kind = "note", .detail = AtRisk::caveat});
    for (const PartNote& one : history.parts) {
        const Placement& at = one.after;
        rows.push_back(Row{.kind = "part",
                           .times = {.first = one.before.time, .last = at.time},
                           .finding = Finding{.code = at.code, .node = at.node, .port = at.port, .cable = at.cable},
                           .detail = one.text(),
                           .outcome = name_of(one.kind)});
    }
    for (const NamedCable& one : history.cables)
        rows.push_back(
            Row{.kind = "cable", .times = one.times, .finding = one.latest, .detail = one.name() + ": " + one.cause()});
    for (const Doubt& one : history.doubts)
        rows.push_back(Row{.kind = "unknown", .times = one.times, .finding = one.latest, .detail = one.nodes.text()});
    for (const auto& [verdict, count] : history.verdicts)
        rows.push_back(Row{.kind = "total", .times = {count}, .action = "check", .outcome = verdict});
    for (const auto& [outcome, totals] : {std::pair("done", &history.done), std::pair("observed", &history.observed),
                                          std::pair("capped", &history.capped), std::pair("failed", &history.failed)}) {
        for (const auto& [kind, total] :
             {std::pair("drain", &totals->drains), std::pair("resume", &totals->resumes),
              std::pair("stop", &totals->stops), std::pair("mid-job-stop", &totals->mid_job_stops),
              std::pair("signal", &totals->signals)}) {
            if (total->times.count > 0)
                rows.push_back(Row{.kind = "total",
                                   .times = total->times,
                                   .detail = shorten(total->nodes.text(), 1000),
                                   .action = kind,
                                   .outcome = outcome});
        }
    }
    if (history.checks.count == 0) rows.push_back(Row{.kind = "note", .detail = history.summary().front().second});
    for (const std::string& note : history.notes) rows.push_back(Row{.kind = "note", .detail = note});
}

}  // namespace

std::string report_csv(const Report& report) {
    std::vector<Row> rows;
    if (report.overview) add_overview(rows, *report.overview);
    if (report.drains) {
        for (const Evidence& drained : report.drains->drained) {
            rows.push_back(Row{.kind = "held",
                               .times = {1, drained.time, drained.time},
                               .finding = drained.finding,
                               .detail = report.drains->reasons.at(drained.finding.node),
                               .job = drained.job,
                               .action = "drain",
                               .outcome = "done"});
        }
        if (report.drains->cap_reached()) rows.push_back(Row{.kind = "note", .detail = report.drains->cap_warning()});
        for (const Evidence& node : report.drains->degraded)
            rows.push_back(Row{.kind = "note", .detail = degraded_line(node)});
    } else {
        rows.push_back(Row{.kind = "note", .detail = report.drains_missing()});
    }
    for (const SwitchToLookAt& leaf : switches_to_look_at(report)) {
        const Cable cable{.switch_name = leaf.name, .switch_guid = leaf.guid};
        rows.push_back(Row{.kind = "switch", .finding = Finding{.cable = cable}, .detail = leaf.text});
    }
    if (report.history) add_history(rows, *report.history);

    std::vector<std::string> cells;
    for (const auto& column : Row().columns()) cells.emplace_back(column.first);
    std::string text = join(cells, ",") + "\r\n";
    for (const Row& row : rows) {
        cells.clear();
        for (const auto& column : row.columns()) cells.push_back(csv_cell(column.second));
        text += join(cells, ",") + "\r\n";
    }
    return text;
}

}  // namespace ibcheck::report
