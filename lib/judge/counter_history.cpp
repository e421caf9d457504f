#include "ibcheck/judge/counter_history.hpp"

#include <algorithm>

namespace ibcheck {
namespace {

constexpr Seconds flap_window = std::chrono::hours(24);
constexpr Seconds error_window = std::chrono::hours(1);
constexpr size_t max_rises = 64;
constexpr size_t max_open_jobs = 1024;

bool is_flap(const Rise& rise) {
    return rise.counts.count(std::string(flap_counter)) > 0 || rise.switch_restarted;
}

Rise rise_between(const Sample& before, const Sample& after) {
    Rise rise;
    for (const auto& [name, value] : after.values) {
        const auto old = before.values.find(name);
        if (old == before.values.end() || value == old->second) continue;
        const bool reset = value < old->second;
        if (name == traffic_counter) {
            rise.switch_restarted = reset;
        } else if (value > 0) {
            rise.counts[name] = reset ? value : value - old->second;
        }
    }
    for (const CounterRule& rule : counter_rules) {
        const std::string name(rule.name);
        if (!after.wide && rise.counts.count(name) > 0 && after.values.at(name) == rule.ceiling())
            rise.hit_ceiling.push_back(name);
    }
    return rise;
}

// The two neighbours that lie closest together, since a long span would dilute a burst.
void merge_closest(std::vector<Rise>& rises) {
    auto pair = rises.end();
    for (auto one = rises.begin(); one + 1 != rises.end(); ++one) {
        if (is_flap(one[0]) || is_flap(one[1])) continue;
        if (pair == rises.end() || one[1].to - one->from < pair[1].to - pair->from) pair = one;
    }
    if (pair != rises.end()) {
        Rise& later = pair[1];
        later.from = pair->from;
        later.judged = later.judged && pair->judged;
        for (const auto& [name, count] : pair->counts) later.counts[name] += count;
    }
    rises.erase(pair == rises.end() ? rises.begin() : pair);
}

void prune(Series& series, const Ledger& ledger) {
    Seconds needed_from = ledger.sampled_at - error_window;
    for (const auto& job : ledger.jobs) needed_from = std::min(needed_from, job.second);
    const auto stale = [&](const Rise& rise) {
        return rise.to < std::min(needed_from, is_flap(rise) ? ledger.sampled_at - flap_window : needed_from);
    };
    series.rises.erase(std::remove_if(series.rises.begin(), series.rises.end(), stale), series.rises.end());
    while (series.rises.size() > max_rises) merge_closest(series.rises);
}

void add_sample(PortLog& log, const Sample& sample, Seconds now) {
    const auto [entry, fresh] = log.series.try_emplace(sample.source, Series{sample, now, now, {}});
    if (fresh) {
        // The cable has moved to another switch port.
        for (auto other = log.series.begin(); sample.end == End::Far && other != log.series.end();) {
            other = other != entry && other->second.last.end == End::Far ? log.series.erase(other) : std::next(other);
        }
        return;
    }
    Series& series = entry->second;
    Rise rise = rise_between(series.last, sample);
    rise.from = series.last_at;
    rise.to = now;
    if (!rise.counts.empty() || rise.switch_restarted) series.rises.push_back(std::move(rise));
    series.last = sample;
    series.last_at = now;
}

bool any_rise(const Ledger& ledger, bool (*test)(const Rise&)) {
    for (const auto& port : ledger.ports) {
        for (const auto& entry : port.second.series) {
            if (std::any_of(entry.second.rises.begin(), entry.second.rises.end(), test)) return true;
        }
    }
    return false;
}

}  // namespace

void add_samples(Ledger& ledger, const Snapshot& snapshot) {
    const Seconds now = snapshot.uptime.value_or(Seconds(0));
    if (!snapshot.uptime || ledger.boot_id != snapshot.boot_id || now < ledger.sampled_at) ledger = Ledger();
    if (!snapshot.uptime) return;
    ledger.boot_id = snapshot.boot_id;
    ledger.sampled_at = now;
    std::map<std::string, PortLog> logs;
    for (const Port& port : snapshot.ports) {
        if (!port.checked) continue;
        PortLog& log = logs[port.key()] = std::move(ledger.ports[port.key()]);
        if (log.adapter_guid != port.adapter.guid || log.generation != port.adapter.generation) {
            log = {port.adapter.guid, port.adapter.generation, {}};
        }
        for (const Sample& sample : port.samples) add_sample(log, sample, now);
        for (auto& entry : log.series) prune(entry.second, ledger);
    }
    ledger.ports = std::move(logs);
}

void open_job(Ledger& ledger, JobId job) {
    if (ledger.jobs.size() >= max_open_jobs) {
        const auto earlier = [](const auto& a, const auto& b) { return a.second < b.second; };
        ledger.jobs.erase(std::min_element(ledger.jobs.begin(), ledger.jobs.end(), earlier));
    }
    ledger.jobs[std::to_string(job)] = ledger.sampled_at;
}

std::vector<Change> close_job(Ledger& ledger, JobId job, const std::vector<Port>& ports) {
    const auto entry = ledger.jobs.extract(std::to_string(job));
    if (!entry) return {};
    const Seconds start = entry.mapped();
    std::vector<Change> changes;
    for (const Port& port : ports) {
        if (!port.checked) continue;
        std::map<End, Counts> ends;
        for (auto& [source, series] : ledger.ports[port.key()].series) {
            Counts sums;
            for (Rise& rise : series.rises) {
                if (rise.from < start) continue;
                if (is_flap(rise)) rise.judged = false;
                rise.during_job = true;
                for (const auto& [name, count] : rise.counts) sums[name] += count;
            }
            if (series.first_at > start || series.last_at < ledger.sampled_at) continue;
            Counts& counts = ends[series.last.end];
            for (const auto& [name, sum] : sums) counts[name] = std::max(counts[name], sum);
        }
        for (const auto& [end, counts] : ends) changes.push_back({port.name(), end, counts});
    }
    return changes;
}

bool has_new_flap(const Ledger& ledger) {
    return any_rise(ledger, [](const Rise& rise) { return !rise.judged && is_flap(rise); });
}

bool has_job_flap(const Ledger& ledger) {
    return any_rise(ledger, [](const Rise& rise) { return rise.during_job && is_flap(rise); });
}

}  // namespace ibcheck
