#include "timeline_html.hpp"

#include <fmt/core.h>

namespace ibcheck::report {

const std::string_view timeline_style = R"(
.lane{display:grid;grid-template-columns:300px 1fr;font-size:12px;line-height:16px}
.lane>:first-child{overflow-wrap:anywhere;padding:0 8px 0 14px;color:var(--dim)}
.lane.top{border-top:1px solid var(--line);font-size:13px;line-height:24px}
.lane.top>:first-child{padding:4px 8px 4px 0;line-height:16px;font-weight:600;color:var(--ink)}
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
@media (max-width:1000px){.lane{grid-template-columns:190px 1fr}
.track span:nth-child(even){display:none}.track span:last-child:not(:first-child){display:none}}
@media (max-width:760px){.lane{grid-template-columns:96px 1fr}.lane>:first-child{padding:0 6px}
.lane.top{font-size:12px}.track span{font-size:10px}.track span:not(:nth-child(4n+1)){display:none}}
)";

namespace {

using namespace std::chrono_literals;

constexpr size_t max_switches_drawn = 10;
constexpr size_t max_lanes = 8;  // of one switch

// The period, widened to round times.
struct Axis {
    WallTime start, end;
    WallTime last;  // of the period itself
    std::chrono::seconds step = 15min;

    static Axis over(const Times& period) {
        Axis axis{.last = period.last};
        while ((period.last - period.first) / axis.step >= 8) axis.step *= axis.step == 1h ? 3 : 2;
        axis.start = period.first - period.first.time_since_epoch() % std::min<std::chrono::seconds>(axis.step, 24h);
        axis.end = axis.start + ((period.last - axis.start) / axis.step + 1) * axis.step;
        return axis;
    }
    double percent(WallTime time) const { return 100 * Seconds(std::clamp(time, start, last) - start) / (end - start); }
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

// Null if the report no longer lists it.
const Outage* outage_of(const Report& report, const Entry& drain) {
    if (!report.overview) return nullptr;
    for (const Outage& outage : report.overview->outages) {
        if (outage.start == drain.times.last && outage.node == drain.action.target) return &outage;
    }
    return nullptr;
}

Html node_marks(const Report& report, const Axis& axis, const Problem& problem, const std::string& node) {
    Html bars;
    Html dots;
    bool open_is_drawn = false;
    const std::vector<Entry> none;
    const std::vector<Entry>& events = report.history ? report.history->events : none;
    for (const Entry& entry : events) {
        const bool is_drain = entry.action.kind == ActionKind::Drain && entry.action.target == node;
        if (!is_drain || !entry.cause || switch_of(*entry.cause) != problem.name) continue;
        dots += axis.mark("dot fault", entry.times.last, {}, caption(entry));
        const Outage* outage = outage_of(report, entry);
        if (outage == nullptr) continue;
        const bool is_open = outage->ending == Outage::Ending::Open;
        open_is_drawn = open_is_drawn || is_open;
        bars +=
            axis.mark("bar fault", outage->start, outage->end,
                      is_open ? "still out of service" : "out of service for " + brief(outage->end - outage->start));
        if (outage->is_repaired() && outage->end <= axis.last)
            dots += axis.mark("dot ok", outage->end, {}, minute_text(outage->end) + " back in service");
    }
    for (const Problem::Item& item : problem.items) {
        if (item.finding.node != node || item.finding.severity != Severity::Fault || item.drained) continue;
        if (item.time > axis.last || (item.drained_now && open_is_drawn)) continue;
        const std::string title = fmt::format("{} {}: {}", minute_text(item.time), item.state, item.finding.line());
        if (item.drained_now) bars += axis.mark("bar fault", item.time, report.made, title);
        if (item.time >= axis.start)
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

Html stop_lane(const History& history, const Axis& axis, bool mid_job) {
    Html marks;
    for (const Entry& entry : history.events) {
        if (entry.action.is_stop() && entry.action.in_effect() && entry.mid_job == mid_job)
            marks += axis.mark("stop", entry.times.last, {}, caption(entry));
    }
    return marks.markup().empty()
               ? marks
               : lane("lane top", mid_job ? "Jobs stopped in mid-run" : "Jobs stopped before the start", marks);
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
    if (report.overview) {
        period = {1, report.overview->since, std::max(report.overview->until, period.last)};
    } else if (report.drains && !report.drains->drained.empty()) {
        // An old drain must not squeeze the records into a corner.
        if (period.count == 0) {
            for (const Evidence& drained : report.drains->drained) period.add(drained.time);
        }
        period.add(report.made);
    }
    const Axis axis = Axis::over(period);
    Html lanes = lane("lane", "UTC", axis.labels());
    if (report.history) lanes += stop_lane(*report.history, axis, false) + stop_lane(*report.history, axis, true);
    for (size_t i = 0; i < std::min(problems.size(), max_switches_drawn); ++i)
        lanes += switch_lanes(report, axis, problems[i], i);
    if (problems.size() > max_switches_drawn)
        lanes += styled("p", "dim",
                        fmt::format("The worst {} of {} switches are drawn.", max_switches_drawn, problems.size()));
    const std::string grid = fmt::format("--step:{:.4f}%", 100 * Seconds(axis.step) / (axis.end - axis.start));
    return element("div", {{"class", "card"}, {"style", grid}}, lanes + legend());
}

}  // namespace ibcheck::report
