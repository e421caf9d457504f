#include "ibcheck/report/history/overview.hpp"

#include <fmt/core.h>

#include <cmath>

#include "ibcheck/base/hostlist.hpp"
#include "ibcheck/base/json.hpp"
#include "ibcheck/report/history/history.hpp"

namespace ibcheck::report {
namespace {

constexpr size_t max_outages = 2000;

double rounded_figure(double value) {
    const double scale = std::abs(value) < 1 ? 1000 : 10;
    return std::round(value * scale) / scale;
}

double hours_of(std::chrono::seconds span) {
    return static_cast<double>(span.count()) / 3600;
}

// What the outages come to between two times.
struct Downtime {
    std::optional<double> node_hours, repairs, median_repair;

    static Downtime of(const std::vector<Outage>& outages, const Period& period, WallTime since, WallTime until) {
        std::chrono::seconds out{0};
        std::vector<double> repair_hours;
        for (const Outage& outage : outages) {
            out += std::max(std::min(outage.end, until) - std::max(outage.start, since), std::chrono::seconds(0));
            if (outage.is_repaired() && period.has(outage.end))
                repair_hours.push_back(hours_of(outage.end - outage.start));
        }
        Downtime downtime{rounded_figure(hours_of(out)), static_cast<double>(repair_hours.size()), std::nullopt};
        if (!repair_hours.empty()) downtime.median_repair = rounded_figure(median_of(repair_hours));
        return downtime;
    }
};

std::vector<OpenRepair> ranked_repairs(const Outages& outages, WallTime now) {
    std::vector<OpenRepair> repairs;
    for (const auto& [node, drain] : outages.open) {
        const double hours = hours_of(std::max(now, drain.time) - drain.time);
        repairs.push_back(OpenRepair{.drain = drain, .node_hours = rounded_figure(hours)});
    }
    std::sort(repairs.begin(), repairs.end(), [](const OpenRepair& a, const OpenRepair& b) {
        if (a.drain.time != b.drain.time) return a.drain.time < b.drain.time;
        return natural_less(a.drain.finding.node, b.drain.finding.node);
    });
    for (size_t i = 0; i < repairs.size(); ++i) repairs[i].rank = i + 1;
    return repairs;
}

// Says which figures rest on something other than a recorded drain and its return.
void note_outages(Overview& overview, const Outages& outages, const Period& period) {
    const auto note = [&](const std::vector<std::string>& nodes, const char* noun, const char* what) {
        if (nodes.empty()) return;
        const std::set<std::string> names(nodes.begin(), nodes.end());
        overview.notes.push_back(fmt::format("{} of {}: {}.", count_of(nodes.size(), noun),
                                             shorten(compress_names({names.begin(), names.end()}), 300), what));
    };
    std::vector<std::string> accounted;
    std::vector<std::string> until_job;
    std::vector<std::string> unended;
    std::vector<std::string> lone;
    for (const Outage& outage : overview.outages) {
        if (outage.source == Outage::Source::Accounting) accounted.push_back(outage.node);
        if (outage.ending == Outage::Ending::NextJob) until_job.push_back(outage.node);
        if (outage.ending == Outage::Ending::Unknown) unended.push_back(outage.node);
    }
    for (const auto& [node, time] : outages.lone_returns) {
        if (period.has(time)) lone.push_back(node);
    }
    note(accounted, "drain", "taken from accounting, for lack of a record");
    note(until_job, "drain", "no return is recorded, so the hours count up to the node's next job");
    note(unended, "drain", "no return is recorded, so the hours count only as far as records show the drain");
    note(lone, "return", "no drain is recorded, so the hours are missing");
}

// `starts` has the time of each node's oldest record, in order. Some nodes are always new, so the median decides.
std::optional<std::string> shortfall(const std::vector<WallTime>& starts, const Period& before) {
    if (starts.empty()) return std::nullopt;
    const WallTime since = before.until.value_or(WallTime());
    if (starts.front() >= since)
        return fmt::format("The records do not reach back to the period before: the oldest is of {}.",
                           minute_text(starts.front()));
    const WallTime usual = starts[(starts.size() - 1) / 2];
    const WallTime wanted = before.since.value_or(WallTime());
    if (usual <= wanted + (since - wanted) / 20) return std::nullopt;
    return fmt::format("Most nodes' records do not reach back beyond {}, so the period before is incomplete.",
                       minute_text(usual));
}

}  // namespace

std::string figure_text(std::optional<double> value) {
    if (!value) return "";
    std::string text = fmt::format("{:.3f}", *value);
    text.erase(text.find_last_not_of('0') + 1);
    if (text.back() == '.') text.pop_back();
    return text;
}

std::optional<double> KeyFigure::change() const {
    if (!value || !before) return std::nullopt;
    return std::round((*value - *before) * 1000) / 1000;
}

std::string KeyFigure::change_text() const {
    const std::optional<double> rise = change();
    if (!rise) return before ? "was " + figure_text(before) : "";
    if (*rise == 0) return "as before";
    return fmt::format("{}{} from {}", *rise > 0 ? "+" : "", figure_text(rise), figure_text(before));
}

std::string Overview::title() const {
    return fmt::format("{}{}, from {} to {} UTC", cluster.empty() ? "" : "Cluster " + cluster + ", ",
                       count_of(nodes, "node"), minute_text(since), minute_text(until));
}

std::string Overview::comparison() const {
    if (!before_since) return "";
    return fmt::format("Changes are from the {} before, which began at {}.", brief(since - *before_since),
                       minute_text(*before_since));
}

Json::Value overview_json(const Overview& overview) {
    const auto number = [](std::optional<double> value) {
        return value && *value == std::round(*value) ? to_json(static_cast<int64_t>(*value)) : to_json(value);
    };
    JsonWriter write;
    write.sparse("cluster", overview.cluster);
    write("nodes", overview.nodes);
    write("since", overview.since);
    write("until", overview.until);
    write.sparse("before_since", overview.before_since);
    for (const KeyFigure& figure : overview.figures) {
        JsonWriter one;
        one("value", number(figure.value));
        one("before", number(figure.before));
        one("change", number(figure.change()));
        write(figure.name, one.object);
    }
    write("open_repairs", overview.open_repairs);
    write("outages", overview.outages);
    write("unanswered", overview.unanswered);
    write("notes", overview.notes);
    return write.object;
}

size_t JobSet::size() const {
    size_t count = 0;
    for (const auto& block : blocks_) count += block.second.count();
    return count;
}

void OverviewBuilder::add(const Record& record) {
    WallTime& oldest = oldest_.try_emplace(record.node, record.time).first->second;
    oldest = std::min(oldest, record.time);
    newest_ = std::max(newest_, record.time);
    const bool is_now = period_.has(record.time);
    const bool is_compared = previous_ && previous_->has(record.time);
    if (record.job == 0 || (!is_now && !is_compared)) return;
    Jobs& jobs = is_now ? jobs_ : jobs_before_;
    jobs.checked.add(record.job);
    const auto stops = [](const Action& action) { return action.is_stop() && action.outcome == Outcome::Done; };
    if (record.event == Event::Prolog && any_in(record.actions, stops)) jobs.saved.add(record.job);
    if (record.event == Event::MidJob && record.verdict == Verdict::Fault) jobs.hit.add(record.job);
}

Overview OverviewBuilder::finish(const Outages& outages, const Setting& setting) const {
    std::vector<WallTime> starts;
    starts.reserve(oldest_.size());
    for (const auto& entry : oldest_) starts.push_back(entry.second);
    std::sort(starts.begin(), starts.end());
    WallTime known_from = starts.empty() ? now_ : starts.front();
    for (const Outage& outage : outages.all) {
        if (setting.asked || outage.source == Outage::Source::Records) known_from = std::min(known_from, outage.start);
    }
    // Files may be old, so they cover only their own time unless a period is given.
    const bool is_of_files = !setting.asked && !period_.since && !period_.until && !starts.empty();
    const WallTime end = is_of_files ? newest_ : std::min(period_.until.value_or(now_), now_);

    Overview overview{.cluster = setting.cluster, .nodes = setting.nodes.value_or(starts.size())};
    overview.since = period_.since.value_or(std::min(known_from, end));
    overview.until = std::max(end, overview.since);
    const bool knows_jobs = !starts.empty() || setting.unanswered.empty();
    const bool knows_drains = knows_jobs || setting.accounted;
    Downtime down;
    if (knows_drains) down = Downtime::of(outages.all, period_, overview.since, overview.until);
    Downtime down_before;
    if (knows_drains && previous_ && known_from < overview.since) {
        overview.before_since = previous_->since;
        down_before = Downtime::of(outages.all, *previous_, previous_->since.value_or(WallTime()), overview.since);
    }
    const bool knows_jobs_before = previous_ && !starts.empty() && starts.front() < overview.since;
    const auto of_jobs = [&](const char* name, const char* label, JobSet Jobs::*which) {
        KeyFigure figure{.name = name, .label = label};
        if (knows_jobs) figure.value = static_cast<double>((jobs_.*which).size());
        if (knows_jobs_before) figure.before = static_cast<double>((jobs_before_.*which).size());
        return figure;
    };
    overview.figures = {
        of_jobs("jobs_checked", "jobs checked", &Jobs::checked),
        of_jobs("jobs_saved", "jobs saved from a faulty node", &Jobs::saved),
        of_jobs("jobs_hit", "jobs hit by a fault in mid-run", &Jobs::hit),
        KeyFigure{.name = "node_hours_out",
                  .label = "node-hours out of service",
                  .value = down.node_hours,
                  .before = down_before.node_hours},
        KeyFigure{.name = "repairs", .label = "repairs finished", .value = down.repairs, .before = down_before.repairs},
        KeyFigure{.name = "hours_to_repair",
                  .label = "time to repair, median hours",
                  .value = down.median_repair,
                  .before = down_before.median_repair}};
    // Only Slurm can say that a node is still drained at this moment.
    overview.open_repairs = ranked_repairs(outages, setting.nodes ? now_ : std::max(end, newest_));
    overview.unanswered = setting.unanswered;

    overview.outages = filtered(outages.all, [&](const Outage& outage) {
        return !period_.is_before(outage.start) && !period_.is_after(outage.end);
    });
    if (const auto lack = previous_ ? shortfall(starts, *previous_) : std::nullopt) overview.notes.push_back(*lack);
    note_outages(overview, outages, period_);
    std::stable_sort(overview.outages.begin(), overview.outages.end(),
                     [](const Outage& a, const Outage& b) { return a.start > b.start; });
    if (overview.outages.size() > max_outages) {
        overview.notes.push_back(
            fmt::format("The report keeps {} of {} outages: the latest.", max_outages, overview.outages.size()));
        overview.outages.resize(max_outages);
    }
    return overview;
}

}  // namespace ibcheck::report
