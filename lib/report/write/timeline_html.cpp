#include "timeline_html.hpp"

#include <fmt/core.h>

namespace ibcheck::report {

const std::string_view timeline_style = R"(
.lane{display:grid;grid-template-columns:190px 1fr;font-size:12px;line-height:16px}
.lane>:first-child{overflow:hidden;text-overflow:ellipsis;white-space:nowrap;padding:0 8px 0 14px;color:var(--dim)}
.lane.top{border-top:1px solid var(--line);font-size:13px;line-height:24px}
.lane.top>:first-child{padding-left:0;font-weight:600;color:var(--ink)}
.track{position:relative;margin-right:8px;
background:linear-gradient(90deg,var(--line) 1px,transparent 1px) 0 0/var(--step) 100%}
.track>*{position:absolute}.track span{padding-left:4px;color:var(--dim);white-space:nowrap}
.cell,.bar,.dot{background:var(--tone,var(--ink))}
.cell{top:5px;height:14px;min-width:3px;border-radius:2px}.cell.warn{top:9px;height:6px}
.bar{top:6px;height:4px;opacity:.45}
.dot{top:3px;width:10px;height:10px;margin-left:-5px;border-radius:5px}
.dot.ok{background:var(--card);border:2px solid var(--tone)}
.stop{top:6px;width:2px;height:12px;background:var(--ink)}
.legend{font-size:12px;color:var(--dim);margin-top:8px}.legend i{display:inline-block;margin:0 5px 0 14px}
.legend .cell,.legend .bar{width:14px}.legend i{vertical-align:middle}
@media (max-width:1000px){.track span:nth-child(even){display:none}.track span:last-child:not(:first-child){display:none}}
@media (max-width:760px){.lane{grid-template-columns:96px 1fr}.lane>:first-child{padding:0 6px}
.lane.top{font-size:12px}.track span{font-size:10px}.track span:not(:nth-child(4n+1)){display:none}}
)";

namespace {

using namespace std::chrono_literals;

constexpr size_t max_switches_drawn = 16;
constexpr size_t max_lanes = 8;  // of one switch

// The period, widened to round times.
struct Axis {
    WallTime start, end;
    std::chrono::seconds step = 15min;

    static Axis over(const Times& period) {
        Axis axis;
        while ((period.last - period.first) / axis.step >= 8) axis.step *= axis.step == 1h ? 3 : 2;
        axis.start = period.first - period.first.time_since_epoch() % axis.step;
        axis.end = axis.start + ((period.last - axis.start) / axis.step + 1) * axis.step;
        return axis;
    }
    double percent(WallTime time) const { return 100 * Seconds(std::clamp(time, start, end) - start) / (end - start); }
    Html mark(const std::string& style, WallTime from, std::optional<WallTime> to, const std::string& title) const {
        const std::string width = to ? fmt::format(";width:{:.2f}%", percent(*to) - percent(from)) : "";
        return element(
            "i", {{"class", style}, {"style", fmt::format("left:{:.2f}%{}", percent(from), width)}, {"title", title}});
    }
    Html labels() const {
        Html all;
        for (WallTime time = start; time < end; time += step) {
            const std::string text = minute_text(time);
            all += element("span", {{"style", fmt::format("left:{:.2f}%", percent(time))}},
                           step < 24h ? text.substr(5) : text.substr(0, 10));
        }
        return all;
    }
};

Html lane(const char* style, const Html& label, const Html& marks) {
    return styled("div", style, element("div", {}, label) + styled("div", "track", marks)) + Html::trusted("\n");
}

std::string caption(const Entry& entry) {
    return fmt::format("{} {}{}", minute_text(entry.times.last), entry.headline(),
                       entry.cause ? ": " + entry.cause->line() : "");
}

// A resume made with scontrol leaves no record, so a drain has a bar only where its end is known.
Html node_marks(const Report& report, const Axis& axis, const Problem& problem, const std::string& node) {
    Html bars;
    Html dots;
    std::optional<WallTime> resumed;
    const std::vector<Entry> none;
    const std::vector<Entry>& events = report.history ? report.history->events : none;
    for (const Entry& entry : events) {
        if (entry.action.target != node) continue;
        const WallTime time = entry.times.last;
        if (entry.action.kind == ActionKind::Drain && entry.cause && switch_of(*entry.cause) == problem.name) {
            dots += axis.mark("dot fault", time, {}, caption(entry));
            if (resumed) {
                bars += axis.mark("bar fault", time, resumed, "out of service for " + brief(*resumed - time));
                dots += axis.mark("dot ok", *resumed, {}, minute_text(*resumed) + " returned to service");
            }
        }
        resumed = entry.action.kind == ActionKind::Resume ? std::optional(time) : std::nullopt;
    }
    for (const Problem::Item& item : problem.items) {
        if (item.finding.node != node || item.finding.severity != Severity::Fault || item.drained) continue;
        const std::string title = fmt::format("{} {}: {}", minute_text(item.time), item.state, item.finding.line());
        if (item.drained_now) bars += axis.mark("bar fault", item.time, report.made, title);
        dots += axis.mark(item.drained_now ? "dot fault" : "dot warn", item.time, {}, title);
    }
    return bars + dots;
}

Html switch_lanes(const Report& report, const Axis& axis, const Problem& problem, size_t index) {
    Html cells;
    if (problem.history != nullptr && report.history) {
        for (const auto& [start, trouble] : problem.history->slots) {
            cells += axis.mark(trouble.faults + trouble.drains > 0 ? "cell fault" : "cell warn", start,
                               start + report.history->slot, minute_text(start) + ": " + trouble.text());
        }
    }
    const std::string link = problem.items.empty() ? "" : fmt::format("#switch-{}", index);
    Html lanes = lane("lane top", element("a", {{"href", link}, {"title", problem.title()}}, problem.title()), cells);
    size_t count = 0;
    for (const std::string& node : problem.nodes()) {
        const Html marks = node_marks(report, axis, problem, node);
        if (!marks.markup().empty() && ++count <= max_lanes) lanes += lane("lane", node, marks);
    }
    return count > max_lanes ? lanes + lane("lane", fmt::format("and {} more", count - max_lanes), {}) : lanes;
}

Html stop_lane(const History& history, const Axis& axis) {
    Html marks;
    for (const Entry& entry : history.events) {
        if ((entry.action.kind == ActionKind::Requeue || entry.action.kind == ActionKind::Fail) &&
            entry.action.in_effect())
            marks += axis.mark("stop", entry.times.last, {}, caption(entry));
    }
    return marks.markup().empty() ? marks : lane("lane top", "Jobs stopped", marks);
}

Html legend() {
    Html keys;
    for (const auto& [style, meaning] : {std::pair("cell fault", "faults"), std::pair("cell warn", "warnings"),
                                         std::pair("dot fault", "drained"), std::pair("bar fault", "out of service"),
                                         std::pair("dot ok", "resumed"), std::pair("dot warn", "drain not made")}) {
        keys += styled("span", "nowrap", styled("i", style) + meaning) + " ";
    }
    return styled("div", "legend", keys);
}

}  // namespace

Html timeline_html(const Report& report, const std::vector<Problem>& problems) {
    Times period = report.history ? report.history->checks : Times();
    if (report.drains && !report.drains->drained.empty()) {
        // An old drain must not squeeze the records into a corner.
        if (period.count == 0) {
            for (const Evidence& drained : report.drains->drained) period.add(drained.time);
        }
        period.add(report.made);
    }
    const Axis axis = Axis::over(period);
    Html lanes = lane("lane", "UTC", axis.labels());
    if (report.history) lanes += stop_lane(*report.history, axis);
    for (size_t i = 0; i < std::min(problems.size(), max_switches_drawn); ++i)
        lanes += switch_lanes(report, axis, problems[i], i);
    if (problems.size() > max_switches_drawn)
        lanes += styled("p", "dim",
                        fmt::format("The worst {} of {} switches are drawn.", max_switches_drawn, problems.size()));
    const std::string grid = fmt::format("--step:{:.4f}%", axis.percent(axis.start + axis.step));
    return element("div", {{"class", "card"}, {"style", grid}}, lanes + legend());
}

}  // namespace ibcheck::report
