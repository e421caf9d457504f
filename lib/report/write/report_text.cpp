#include <fmt/core.h>

#include "ibcheck/report/write/report.hpp"
#include "overview.hpp"
#include "parts.hpp"

namespace ibcheck::report {
namespace {

// A heading and the first of its items. `describe` gives an item's label and text.
template <class T, class Describe>
std::string section(const char* heading, const std::vector<T>& items, size_t limit, const Terminal& terminal,
                    Describe describe) {
    if (items.empty()) return "";
    std::vector<std::pair<std::string, std::string>> rows;
    size_t width = 0;
    for (size_t i = 0; i < std::min(limit, items.size()); ++i) {
        const auto [label, text] = describe(items[i]);
        width = std::max(width, rows.emplace_back(printable(label), text).first.size());
    }
    std::string text = "\n" + paragraph("== ", heading, terminal);
    for (const auto& [label, body] : rows) {
        text += width + 4 <= terminal.width / 3 ? paragraph(fmt::format("  {:<{}}  ", label, width), body, terminal)
                                                : paragraph("  ", label, terminal) + paragraph("    ", body, terminal);
    }
    if (items.size() > limit)
        text +=
            paragraph("  ", fmt::format("and {} more: see --csv, --json or --html", items.size() - limit), terminal);
    return text;
}

std::string entry_text(const Entry& entry) {
    std::string text = entry.headline();
    if (entry.times.count > 1)
        text += fmt::format(", {} times since {}", entry.times.count, minute_text(entry.times.first));
    if (!entry.cause) return text;
    if (entry.action.kind != ActionKind::Drain) return text + ": " + entry.cause->line();
    return fmt::format("{}: {} {}{}", text, entry.cause->code, entry.cause->detail(),
                       entry.job == 0 ? "" : fmt::format(", job {}", entry.job));
}

std::string trends_text(const History& history, const Terminal& terminal) {
    constexpr size_t limit = 10;
    if (history.checks.count == 0) return "";
    std::string text = "\n" + paragraph("== ", "Links most likely to fail next", terminal);
    text += paragraph("  ", history.trends.empty() ? "No link stands out in these records." : AtRisk::caveat, terminal);
    for (const AtRisk& link : history.trends) {
        if (link.rank > limit) break;
        const std::string far = link.cable.far_end();
        text += paragraph(fmt::format("  {:>2}. ", link.rank),
                          fmt::format("{} {}{}", link.node, link.port, far.empty() ? "" : " <-> " + far), terminal);
        for (const std::string& line : link.evidence()) text += paragraph("      - ", line, terminal);
    }
    if (history.trends.size() <= limit) return text;
    return text + paragraph("  ",
                            fmt::format("and {} more: see --csv, --json or --html", history.trends.size() - limit),
                            terminal);
}

std::string history_text(const Report& report, const Terminal& terminal) {
    const History& history = *report.history;
    using Row = std::pair<std::string, std::string>;
    const auto dated = [](const Entry& entry) { return Row(minute_text(entry.times.last), entry_text(entry)); };
    std::string text = "\n== History\n";
    for (const auto& [label, line] : history.summary())
        text += paragraph(fmt::format("  {:<10}", label), line, terminal);
    text += section("Bad cables between switches", history.cables, 10, terminal, [](const NamedCable& cable) {
        const std::string after = cable.pairs.names.empty() ? ": " : ", after failures of ";
        return Row(cable.name(), fmt::format("named {}, last at {}{}{}. Next: {}", count_of(cable.times.count, "time"),
                                             minute_text(cable.times.last), after, cable.cause(), cable.latest.action));
    });
    text += parts_text(report, terminal);
    text += trends_text(history, terminal);
    text += section("By switch", history.switches, 10, terminal, [](const SwitchHistory& leaf) {
        return Row(leaf.name.empty() ? "not known" : leaf.name, leaf.total.text() + " on " + leaf.nodes.text());
    });
    text += section("Repeat offenders", history.offenders, 10, terminal, [](const Offender& offender) {
        return Row(offender.node, fmt::format("{}, last at {}{}", offender.account(), minute_text(offender.drains.last),
                                              offender.latest ? ": " + offender.latest->detail() : ""));
    });
    text += section("Suspects that no job could convict: test them with ibcheck sweep", history.suspects, 10, terminal,
                    [](const Suspect& suspect) { return Row(suspect.node, suspect.finding().detail()); });
    text += section("Why checks were unknown", history.doubts, 10, terminal, [](const Doubt& doubt) {
        return Row(
            doubt.latest.code,
            fmt::format("{} on {}, last at {}: {}. Next: {}", count_of(doubt.times.count, "time"), doubt.nodes.text(),
                        minute_text(doubt.times.last), doubt.latest.detail(), doubt.latest.action));
    });
    text += section("Called for, and not done", history.withheld, 10, terminal, dated);
    text += section("Drains, resumes and actions on jobs, newest first", history.events, 20, terminal, dated);
    const std::vector<std::string> notes = history.notes_on_records();
    if (!notes.empty()) text += "\n";
    for (const std::string& note : notes) text += paragraph("note: ", note, terminal);
    return text;
}

std::string opening_text(const Overview& overview, const History& history, const Terminal& terminal) {
    const auto ranked = [](const OpenRepair& repair) {
        const Finding& cause = repair.drain.finding;
        return std::pair(fmt::format("{:>2}. {}", repair.rank, cause.node),
                         fmt::format("{} node-hours, {}", figure_text(repair.node_hours), cause.code));
    };
    return overview_text(overview, history.intake.missing, terminal) +
           section("Open repairs, the costliest first", overview.open_repairs, 20, terminal, ranked) + "\n";
}

}  // namespace

std::string report_text(const Report& report, const Terminal& terminal) {
    std::string now = report.drains ? drains_text(*report.drains, terminal, report.made)
                                    : paragraph("", report.drains_missing(), terminal);
    if (!report.history) return now;
    const std::string opening = report.overview ? opening_text(*report.overview, *report.history, terminal) : "";
    return opening + now + history_text(report, terminal);
}

}  // namespace ibcheck::report
