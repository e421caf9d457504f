#include "ibcheck/report/history/trends.hpp"

#include "ibcheck/report/history/deduplicator.hpp"
#include "trend_rules.hpp"

namespace ibcheck::report {
namespace {

using namespace std::chrono_literals;

constexpr size_t max_signs_of_link = 1024;
constexpr size_t max_signs = 2'000'000;
constexpr size_t max_starts = 4'000'000;
constexpr size_t least_peers = 3;
constexpr size_t rule_count = std::size(trend_rules);
constexpr auto day = 24h;
// How far back a link is compared with itself.
constexpr int past_days = 35;
// Several nodes may record one finding or drain, each by its own clock, which MUNGE keeps within this.
constexpr auto same_moment = 5min;

std::optional<uint8_t> rule_for(TrendRule::Source source, std::string_view name) {
    for (size_t i = 0; i < rule_count; ++i) {
        if (trend_rules[i].source == source && trend_rules[i].name == name) return static_cast<uint8_t>(i);
    }
    return std::nullopt;
}

uint32_t hash_of(const std::string& node) {
    return static_cast<uint32_t>(std::hash<std::string>()(node));
}

struct Rise {
    WallTime from, to;
    uint64_t amount = 0;
};

// Jobs that overlap report the same errors. So this is the most that rises which do not overlap add up to, which is
// the least that can have happened. They come in order of their ends.
uint64_t total_of(const std::vector<Rise>& rises, WallTime after, WallTime until = WallTime::max()) {
    std::vector<WallTime> ends;
    std::vector<uint64_t> best{0};
    for (const Rise& rise : rises) {
        if (rise.to <= after || rise.to > until) continue;
        const auto before = std::upper_bound(ends.begin(), ends.end(), rise.from) - ends.begin();
        best.push_back(std::max(best.back(), best[static_cast<size_t>(before)] + rise.amount));
        ends.push_back(rise.to);
    }
    return best.back();
}

// Compares the last week, or the later half of a shorter record, with up to four weeks before it.
void set_course(Symptom& symptom, const std::vector<Rise>& rises, const TrendRule& rule, WallTime from, WallTime now) {
    from = std::max<WallTime>(from, now - past_days * day);
    if (now - from < 2h) return;
    symptom.lately_span = std::min<std::chrono::seconds>(7 * day, (now - from) / 2);
    symptom.before_span = now - from - symptom.lately_span;
    symptom.lately = total_of(rises, now - symptom.lately_span);
    symptom.before = total_of(rises, from - 1s, now - symptom.lately_span);
    const auto lately = static_cast<double>(symptom.lately);
    const double expected = static_cast<double>(symptom.before) * (Seconds(symptom.lately_span) / symptom.before_span);
    symptom.course = Course::Steady;
    if (2 * lately < expected) symptom.course = Course::Falling;
    if (lately >= std::max(2 * expected + 1, rule.least)) symptom.course = Course::Rising;
}

bool stands_out(const Symptom& symptom, const TrendRule& rule) {
    return static_cast<double>(symptom.amount) >= 2 * symptom.usual.value_or(0) + rule.least;
}

using Symptoms = std::vector<std::pair<size_t, Symptom>>;
// The largest count of each group. A sum would count a flap at both ends, and again as its finding.
using GroupCounts = std::array<uint64_t, TrendRule::Indirect + 1>;

// Gives the link the symptoms that stand out. Nothing if it is not to be listed.
std::optional<GroupCounts> take_symptoms(AtRisk& link, Symptoms symptoms) {
    erase_where(symptoms, [](const auto& one) { return !stands_out(one.second, trend_rules[one.first]); });
    link.clean = all_in(symptoms, [](const auto& one) { return trend_rules[one.first].group == TrendRule::Indirect; });
    if (link.clean) {
        erase_where(symptoms, [](const auto& one) { return trend_rules[one.first].source != TrendRule::Drain; });
        if (symptoms.empty() || symptoms[0].second.amount < 2 || !link.returned) return std::nullopt;
    }
    std::stable_sort(symptoms.begin(), symptoms.end(), [](const auto& a, const auto& b) {
        return std::tie(trend_rules[a.first].group, b.second.amount) <
               std::tie(trend_rules[b.first].group, a.second.amount);
    });
    GroupCounts counts{};
    for (const auto& [rule, symptom] : symptoms) {
        uint64_t& largest = counts.at(trend_rules[rule].group);
        largest = std::max(largest, symptom.amount);
        link.symptoms.push_back(symptom);
    }
    return counts;
}

}  // namespace

Trends::Link* Trends::link(const std::string& node, const std::string& port, WallTime time) {
    if (port.empty()) return nullptr;
    const uint64_t key = fingerprint(node, port);
    auto found = links_.find(key);
    if (found == links_.end() && links_.size() == max_links) {
        overflowed_ = true;
        return nullptr;
    }
    if (found == links_.end())
        found = links_.emplace(key, Link{.node = node, .port = shorten(port, 64), .first_seen = time}).first;
    found->second.first_seen = std::min(found->second.first_seen, time);
    return &found->second;
}

void Trends::add_sign(Link* link, const Sign& sign) {
    const auto stale = [&](const Sign& one) {
        return one.time < latest_ - std::max(past_days, trend_rules[one.rule].days) * day;
    };
    if (link == nullptr || stale(sign)) return;
    std::vector<Sign>& signs = link->signs;
    if (signs.size() == signs.capacity()) {
        signs_ -= count_where(signs, stale);
        erase_where(signs, stale);
    }
    const auto place = std::lower_bound(signs.begin(), signs.end(), sign,
                                        [](const Sign& a, const Sign& b) { return a.key() < b.key(); });
    if (place != signs.end() && place->key() == sign.key()) return;
    overflowed_ = overflowed_ || signs_ == max_signs;
    const bool full = signs.size() == max_signs_of_link || signs_ == max_signs;
    if (!full) {
        signs.insert(place, sign);
        ++signs_;
    } else if (place != signs.begin()) {
        *std::move(signs.begin() + 1, place, signs.begin()) = sign;
    }
}

void Trends::add_start(const std::string& node, JobId job, WallTime time) {
    overflowed_ = overflowed_ || starts_.size() == max_starts;
    if (starts_.size() < max_starts) starts_.push_back({hash_of(node), job, time});
}

void Trends::add(const Record& record) {
    // One node whose clock is years ahead must not make all other evidence old.
    latest_ = std::max(latest_, record.time <= made_ + day ? record.time : WallTime());
    if (record.event == Event::Prolog && record.job != 0) add_start(record.node, record.job, record.time);
    for (const Change& change : record.changes) {
        Link* one = link(record.node, change.port, record.time);
        if (one != nullptr && record.verdict == Verdict::Ok) one->last_passed = std::max(one->last_passed, record.time);
        for (const auto& [name, count] : change.counts) {
            const std::optional<uint8_t> rule = rule_for(TrendRule::Counter, name);
            if (!rule || count == 0) continue;
            add_sign(one, {.time = record.time,
                           .job = record.job,
                           .amount = static_cast<uint32_t>(std::min<uint64_t>(count, UINT32_MAX)),
                           .rule = *rule,
                           .end = change.end});
        }
    }
}

void Trends::add(const Finding& finding, JobId job, WallTime time) {
    Link* near = link(finding.node, finding.port, time);
    if (near != nullptr && time > near->cable_seen && !(finding.cable.guid + finding.cable.far_end()).empty()) {
        near->cable = finding.cable;
        near->cable_seen = time;
    }
    std::optional<uint8_t> rule = rule_for(TrendRule::IdleFinding, finding.code);
    if (!rule || job != 0) rule = rule_for(TrendRule::Finding, finding.code);
    if (!rule || finding.severity == Severity::Info) return;
    add_sign(near, {.time = time, .job = job, .rule = *rule});
    if (!finding.peer.empty())
        add_sign(link(finding.peer, finding.peer_port, time), {.time = time, .job = job, .rule = *rule});
}

void Trends::add_drain(const Finding& cause, JobId job, WallTime time) {
    Link* one = link(cause.node, cause.port, time);
    if (one == nullptr) return;
    one->drained = std::max(one->drained.value_or(time), time);
    if (const auto rule = rule_for(TrendRule::Drain, "drains"))
        add_sign(one, {.time = time, .job = job, .rule = *rule});
}

void Trends::add_resume(const std::string& node, WallTime time) {
    add_start(node, 0, time);
}

std::optional<WallTime> Trends::start_of(const Link& link, const Sign& sign) const {
    const Start wanted{hash_of(link.node), sign.job, sign.time};
    auto found = std::upper_bound(starts_.begin(), starts_.end(), wanted);
    if (sign.job == 0 || found == starts_.begin()) return std::nullopt;
    --found;
    return found->node == wanted.node && found->job == sign.job ? std::optional(found->time) : std::nullopt;
}

// A resume by scontrol leaves no record, but a job that starts on the node shows it.
std::optional<WallTime> Trends::return_of(const Link& link) const {
    if (!link.drained) return std::nullopt;
    const uint32_t node = hash_of(link.node);
    std::optional<WallTime> first;
    for (auto start = std::lower_bound(starts_.begin(), starts_.end(), Start{node, 0, *link.drained});
         start != starts_.end() && start->node == node; ++start) {
        if (start->job == 0 || start->time > *link.drained + same_moment)
            first = std::min(first.value_or(start->time), start->time);
    }
    return first;
}

Symptoms Trends::symptoms_of(const Link& link, std::optional<WallTime> returned) const {
    // What led to a drain has been dealt with, and the work on the cable raised its counters too.
    const WallTime afresh = returned.value_or(link.drained.value_or(WallTime()));
    std::map<std::pair<size_t, End>, std::vector<Rise>> rises;
    std::map<JobId, WallTime> first_told;
    std::map<std::pair<size_t, JobId>, WallTime> last_told;
    for (const Sign& sign : link.signs) {
        const TrendRule::Source source = trend_rules[sign.rule].source;
        if (source != TrendRule::Drain && sign.time <= afresh) continue;
        if (source != TrendRule::Counter) {
            WallTime& told = last_told[{sign.rule, sign.job}];
            if (sign.time - told <= same_moment) continue;
            told = sign.time;
            rises[{sign.rule, sign.end}].push_back({sign.time, sign.time, sign.amount});
            continue;
        }
        const std::optional<WallTime> start = start_of(link, sign);
        if (start && *start < afresh) continue;
        // Without its prolog's record, a job is known to overlap only with those that end with it.
        const WallTime told = sign.job == 0 ? sign.time : first_told.emplace(sign.job, sign.time).first->second;
        const WallTime from = start.value_or(told - 1min);
        rises[{sign.rule, sign.end}].push_back({std::min(from, sign.time - 1s), sign.time, sign.amount});
    }
    const WallTime known_from = link.signs.size() == max_signs_of_link ? link.signs.front().time : link.first_seen;
    Symptoms symptoms;
    for (const auto& [key, list] : rises) {
        const TrendRule& rule = trend_rules[key.first];
        Symptom symptom{.name = std::string(rule.name),
                        .is_counter = rule.source == TrendRule::Counter,
                        .end = key.second,
                        .amount = total_of(list, latest_ - rule.days * day),
                        .days = rule.days,
                        .last = list.back().to};
        if (rule.source != TrendRule::Drain) set_course(symptom, list, rule, std::max(known_from, afresh), latest_);
        if (symptom.amount > 0) symptoms.emplace_back(key.first, std::move(symptom));
    }
    return symptoms;
}

std::pair<std::vector<AtRisk>, size_t> Trends::ranked(size_t limit) {
    std::sort(starts_.begin(), starts_.end());
    // Syslog has only the checks that found something, so a link is a peer only if a check of it has passed.
    std::map<std::pair<size_t, End>, std::vector<double>> amounts;
    size_t peers = 0;
    for (const auto& [key, link] : links_) {
        if (link.last_passed <= latest_ - 14 * day) continue;
        ++peers;
        for (const auto& [rule, symptom] : symptoms_of(link, return_of(link)))
            amounts[{rule, symptom.end}].push_back(static_cast<double>(symptom.amount));
    }
    std::map<std::pair<size_t, End>, double> usual;
    for (auto& [key, list] : amounts) {
        list.resize(peers);
        usual[key] = median_of(std::move(list));
    }

    using Ranked = std::pair<GroupCounts, AtRisk>;
    const auto worse = [](const Ranked& a, const Ranked& b) {
        return std::tie(b.first, a.second.node, a.second.port) < std::tie(a.first, b.second.node, b.second.port);
    };
    std::multiset<Ranked, decltype(worse)> worst(worse);
    size_t count = 0;
    for (const auto& [key, link] : links_) {
        if (link.signs.empty()) continue;
        AtRisk one{.node = link.node,
                   .port = link.port,
                   .cable = link.cable,
                   .drained = link.drained,
                   .returned = return_of(link)};
        Symptoms symptoms = symptoms_of(link, one.returned);
        for (auto& [rule, symptom] : symptoms) {
            if (peers >= least_peers) symptom.usual = usual[{rule, symptom.end}];
        }
        const std::optional<GroupCounts> counts = take_symptoms(one, std::move(symptoms));
        if (!counts) continue;
        ++count;
        worst.emplace(*counts, std::move(one));
        if (worst.size() > limit) worst.erase(std::prev(worst.end()));
    }
    std::vector<AtRisk> links;
    for (const Ranked& one : worst) {
        links.push_back(one.second);
        links.back().rank = links.size();
    }
    return {std::move(links), count};
}

}  // namespace ibcheck::report
