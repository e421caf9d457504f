#include "ibcheck/judge/uplinks.hpp"

#include <fmt/core.h>

#include <bitset>
#include <utility>

namespace ibcheck::judge {
namespace {

using Link = PortReading::Link;

constexpr Seconds longest_uplink_interval = std::chrono::minutes(15);
constexpr Seconds longest_switch_reboot = std::chrono::minutes(10);
// After this long, a dead uplink is taken to have been removed, and a narrow one to be meant so.
constexpr std::chrono::hours uplink_memory(7 * 24);
// In a quarter of an hour. The first is about what a host's cable is warned of.
constexpr double errors_that_count = 3, burst_of_errors = 120;
// Errors may come only under load, so one reading without them shows little.
constexpr unsigned calm_readings = 4;
// Of that many readings. An upgrade may reboot a switch twice, and each reboot is a fall.
constexpr size_t rises_that_count = 2, falls_that_count = 3;
// A rack that is switched off each night may show a fall at each of its rare readings.
constexpr std::chrono::hours longest_span_of_a_flap(2);
constexpr size_t max_named_apart = 4;
constexpr size_t least_like_uplinks = 3;

struct ErrorRise {
    uint64_t count = 0;
    bool link_fell = false, hit_ceiling = false;
    bool may_have_fallen = false;  // also if the counters were cleared, as they are when a switch reboots

    void add(const std::optional<ErrorCount>& before, const std::optional<ErrorCount>& now) {
        if (!before || !now || before->wide != now->wide) return;
        // If a counter went down, somebody cleared it or its switch has rebooted, so its value is taken as the rise.
        const bool was_cleared = now->sum < before->sum;
        link_fell = link_fell || (now->falls != before->falls && now->falls > 0);
        may_have_fallen = may_have_fallen || now->falls != before->falls || was_cleared;
        count += was_cleared ? now->sum : now->sum - before->sum;
        hit_ceiling = hit_ceiling || (now->saturated && !before->saturated);
    }
};

// What a new uplink should run at: as a cable to the same switch does, or as wide as all the leaf's others.
Rate usual_rate(const PortReading& own, const LeafReading& reading) {
    Rate usual = own.rate.value_or(Rate());
    const std::vector<PortReading> others = filtered(reading.ports, [&](const PortReading& other) {
        return other.link == Link::ToSwitch && other.port != own.port && other.rate;
    });
    const bool is_narrowest = others.size() >= least_like_uplinks && all_in(others, [&](const PortReading& other) {
                                  return other.rate->lanes > usual.lanes &&
                                         other.rate->text() == others.front().rate->text() &&
                                         other.rate->speed == usual.speed;
                              });
    for (const PortReading& other : others) {
        if ((is_narrowest || other.far.guid == own.far.guid) && other.rate->gbps > usual.gbps) usual = *other.rate;
    }
    return usual;
}

// Adds the uplinks that are new, and drops those that now lead elsewhere or have moved to another port.
void follow_cabling(KnownLeaf& leaf, const LeafReading& reading) {
    std::vector<KnownUplink>& uplinks = leaf.uplinks;
    const auto is_down = [&](const KnownUplink& uplink) {
        return any_in(reading.ports,
                      [&](const PortReading& one) { return one.port == uplink.port && one.link == Link::Down; });
    };
    if (reading.is_whole) leaf.others.clear();
    for (const PortReading& seen : reading.ports) {
        const auto is_here = [&](const KnownUplink& uplink) { return uplink.port == seen.port; };
        const bool is_answered = seen.link == Link::ToSwitch || seen.link == Link::ToOther;
        erase_where(uplinks, [&](const KnownUplink& one) {
            return is_here(one) && is_answered && one.far.guid != seen.far.guid;
        });
        if (seen.link == Link::Down || any_in(uplinks, is_here)) continue;
        if (seen.link != Link::ToSwitch) {
            leaf.others.push_back(seen.port);
            continue;
        }
        const auto moved = std::find_if(uplinks.begin(), uplinks.end(), [&](const KnownUplink& one) {
            return one.far.guid == seen.far.guid && is_down(one);
        });
        if (moved != uplinks.end()) uplinks.erase(moved);
        uplinks.push_back(KnownUplink{.port = seen.port, .far = seen.far, .usual = usual_rate(seen, reading)});
    }
    std::sort(uplinks.begin(), uplinks.end(),
              [](const KnownUplink& a, const KnownUplink& b) { return a.port < b.port; });
}

struct UplinkSign {
    UplinkFault fault = UplinkFault::None;
    std::string evidence;
};

UplinkSign judge_link(const KnownUplink& uplink, const PortReading& seen) {
    if (seen.link == Link::Down) return {UplinkFault::Down, "is down"};
    const bool stays_silent = seen.link == Link::Unknown && uplink.fault == UplinkFault::Silent;
    if (seen.link == Link::Silent || stays_silent) return {UplinkFault::Silent, "is up, and nothing crosses it"};
    if (!seen.rate || seen.rate->gbps >= uplink.usual.gbps) return {};
    return {UplinkFault::Narrow, fmt::format("runs at {}, and not at {}", seen.rate->text(), uplink.usual.text())};
}

// Adds this reading, and gives in how many of the last few the thing has happened.
size_t note_reading(unsigned& recent, bool happened) {
    const std::bitset<calm_readings> readings((recent << 1U) | (happened ? 1U : 0U));
    recent = static_cast<unsigned>(readings.to_ulong());
    return readings.count();
}

UplinkSign judge_errors(KnownUplink& uplink, const PortReading& seen, Seconds span) {
    ErrorRise rise;
    rise.add(std::exchange(uplink.errors, seen.errors), seen.errors);
    rise.add(std::exchange(uplink.far_errors, seen.far_errors), seen.far_errors);
    const double rate = static_cast<double>(rise.count) / std::max(1.0, span / longest_uplink_interval);
    const bool rose = rate >= errors_that_count || rise.hit_ceiling;
    uplink.rises = rose ? uplink.rises + 1 : 0;
    const bool fell = rise.link_fell && span <= longest_span_of_a_flap;
    uplink.calm = rose || fell ? 0 : std::min(uplink.calm + 1, calm_readings);
    const size_t rises = note_reading(uplink.recent_rises, rose && !rise.may_have_fallen);
    const size_t falls = note_reading(uplink.recent_falls, fell);
    // After a gap in the readings, both switches may have been without power, which leaves no fall in their counters.
    const bool follows_gap = span > 1.5 * longest_uplink_interval;
    const bool is_burst = (rate >= burst_of_errors && !follows_gap) || rise.hit_ceiling;
    // A link counts errors while it trains, so those that come with a fall must go on for longer than reboots do.
    const bool has_errors_while_up = rose && !rise.may_have_fallen && (is_burst || rises >= rises_that_count);
    if (has_errors_while_up || uplink.rises >= falls_that_count) {
        return {UplinkFault::Errors, fmt::format("counted {} in {}{}", count_of(rise.count, "error"), brief(span),
                                                 rise.hit_ceiling ? ", and a counter is now at its ceiling" : "")};
    }
    if (fell && falls >= falls_that_count) {
        return {UplinkFault::Errors,
                fmt::format("has gone down and come back before {} of the last {} readings", falls, calm_readings)};
    }
    if (uplink.fault == UplinkFault::Errors && uplink.calm < calm_readings) return {uplink.fault, uplink.evidence};
    return {};
}

void note_far_end(KnownUplink& uplink, const PortReading& seen) {
    if (seen.link == Link::ToSwitch) uplink.far = seen.far;
    if (seen.far_lid != 0) uplink.far_lid = seen.far_lid;
    if (seen.rate && seen.rate->gbps > uplink.usual.gbps) uplink.usual = *seen.rate;
    const bool withholds_counters = seen.link == Link::ToSwitch && seen.errors && !seen.far_errors;
    const bool is_deaf = seen.link == Link::Unknown && uplink.fault != UplinkFault::Silent;
    uplink.silences = is_deaf || withholds_counters ? uplink.silences + 1 : 0;
}

// True if the uplink has a fault that is to be named.
bool follow_uplink(KnownUplink& uplink, const PortReading& seen, Seconds span, Seconds patience, WallTime now) {
    note_far_end(uplink, seen);
    const UplinkSign of_errors = judge_errors(uplink, seen, span);
    const UplinkSign of_link = judge_link(uplink, seen);
    const bool is_suspect = of_link.fault != UplinkFault::None;
    if (!is_suspect) {
        uplink.suspect_since.reset();
    } else if (!uplink.suspect_since) {
        uplink.suspect_since = now;
        return false;
    } else if (std::chrono::abs(now - *uplink.suspect_since) < patience) {
        return false;
    }
    const UplinkSign& sign = is_suspect ? of_link : of_errors;
    const UplinkFault before = std::exchange(uplink.fault, sign.fault);
    uplink.evidence = sign.evidence;
    if (sign.fault != before) uplink.since = sign.fault == UplinkFault::None ? WallTime() : now;
    // What becomes of a cable once it has been named is mostly the work of whoever mends it.
    if (sign.fault == UplinkFault::None || before != UplinkFault::None) return false;
    if (sign.fault != UplinkFault::Errors) return true;
    if (std::chrono::abs(now - uplink.errors_named) < uplink_memory) return false;
    uplink.errors_named = now;
    return true;
}

struct NewFault {
    const KnownUplink* uplink;
    bool far_is_gone;
};
using NewFaults = std::vector<NewFault>;

UplinkFinding name_together(const KnownLeaf& leaf, const NewFaults& faults, const std::string& lead,
                            const std::string& topic) {
    const KnownUplink& first = *faults.front().uplink;
    const auto near_end = [&](const KnownUplink& uplink) { return SwitchPort{leaf.name, leaf.guid, uplink.port}; };
    std::vector<std::string> cables;
    for (size_t i = 0; i < std::min(faults.size(), 2 * max_named_apart); ++i) {
        const KnownUplink& one = *faults[i].uplink;
        cables.push_back(fmt::format("the cable from {} to {} {}", near_end(one).text(), one.far.text(), one.evidence));
    }
    if (cables.size() < faults.size()) cables.push_back(fmt::format("and {} more", faults.size() - cables.size()));
    const bool dead = any_in(faults, [](const NewFault& one) { return one.uplink->is_dead(); });
    const size_t alive = count_where(leaf.uplinks, [](const KnownUplink& one) { return !one.is_dead(); });
    const std::string observed = lead + join(cables, "; ");
    Finding finding = dead ? code::fabric_uplinks(observed, fmt::format("{} that work, and not {}",
                                                                        count_of(leaf.uplinks.size(), "uplink"), alive))
                           : code::fabric_slow(observed);
    finding.between = {near_end(first), first.far};
    return {finding, topic};
}

// Where both switches have hosts, each has a watcher.
std::string topic_of_cable(const KnownLeaf& leaf, const KnownUplink& uplink) {
    return std::min(fmt::format("uplink {}:{}", leaf.guid, uplink.port),
                    fmt::format("uplink {}:{}", uplink.far.guid, uplink.far.port));
}

std::vector<UplinkFinding> name_faults(const KnownLeaf& leaf, const NewFaults& faults) {
    std::map<std::string, NewFaults> by_gone_switch;
    NewFaults rest;
    for (const NewFault& fault : faults)
        (fault.far_is_gone ? by_gone_switch[fault.uplink->far.guid] : rest).push_back(fault);
    const bool is_cut_off =
        faults.size() > 1 && all_in(leaf.uplinks, [](const KnownUplink& one) { return one.is_dead(); });
    if (is_cut_off || by_gone_switch.size() + rest.size() > max_named_apart) {
        const std::string lead = fmt::format("{} uplinks of {} went bad at once: ", faults.size(), leaf.name);
        return {name_together(leaf, faults, lead, "switch " + leaf.guid)};
    }
    std::vector<UplinkFinding> named;
    for (const auto& [guid, some] : by_gone_switch) {
        const std::string lead = some.front().uplink->far.name + " does not answer, and may be down: ";
        named.push_back(name_together(leaf, some, lead, "switch " + guid));
    }
    for (const NewFault& fault : rest)
        named.push_back(name_together(leaf, {fault}, "", topic_of_cable(leaf, *fault.uplink)));
    return named;
}

Seconds uplink_interval(const config::Settings& settings) {
    if (settings.health_interval == Seconds(0)) return longest_uplink_interval;
    return std::min(3 * settings.health_interval, longest_uplink_interval);
}

}  // namespace

bool is_reading_overdue(const LeafStamp& last, const config::Settings& settings, WallTime now) {
    return std::chrono::abs(now - last.time) >= 1.5 * std::max(uplink_interval(settings), settings.health_interval);
}

bool is_leaf_due(const LeafNote& note, const std::string& node, const config::Settings& settings, WallTime now) {
    // The health check that is nearest to the moment takes it.
    if (std::chrono::abs(now - note.tried) < uplink_interval(settings) * 5 / 6) return false;
    return note.read.watcher == node || is_reading_overdue(note.read, settings, now);
}

std::vector<UplinkFinding> judge_uplinks(KnownLeaf& leaf, const LeafReading& reading, const config::Settings& settings,
                                         WallTime now) {
    const Seconds span = std::chrono::abs(now - leaf.read.time);
    const Seconds patience = std::min(settings.quiet_time, longest_switch_reboot);
    leaf.name = reading.name;
    leaf.read.time = now;
    if (reading.is_whole) leaf.read_whole = now;
    erase_where(leaf.uplinks,
                [&](const KnownUplink& one) { return one.is_dead() && now - one.since >= uplink_memory; });
    follow_cabling(leaf, reading);
    NewFaults faults;
    for (KnownUplink& uplink : leaf.uplinks) {
        for (const PortReading& seen : reading.ports) {
            if (seen.port != uplink.port) continue;
            const bool is_meant = uplink.fault == UplinkFault::Narrow && now - uplink.since >= uplink_memory;
            if (is_meant && seen.rate) uplink.usual = *seen.rate;
            if (follow_uplink(uplink, seen, span, patience, now)) faults.push_back({&uplink, seen.far_is_gone});
        }
    }
    return name_faults(leaf, faults);
}

std::vector<BadUplink> bad_uplinks(const KnownLeaf& leaf) {
    std::vector<BadUplink> bad;
    for (const KnownUplink& one : leaf.uplinks) {
        if (one.fault != UplinkFault::None)
            bad.push_back(
                {.near = {leaf.name, leaf.guid, one.port}, .far = one.far, .fault = one.fault, .since = one.since});
    }
    return bad;
}

std::vector<ShortLeaf> short_leaves(const std::map<std::string, LeafNote>& notes, const config::Settings& settings,
                                    WallTime now) {
    std::vector<ShortLeaf> leaves;
    for (const auto& [guid, note] : notes) {
        // A node that was powered off has missed the repair.
        const bool is_stale = std::chrono::abs(now - note.read.time) > std::chrono::hours(1) + settings.health_interval;
        if (note.bad.empty() || is_stale) continue;
        const BadUplink& first = note.bad.front();
        ShortLeaf leaf{.name = first.near.name, .guid = guid, .uplinks = note.uplinks, .since = first.since};
        for (const BadUplink& bad : note.bad) {
            ++leaf.bad[name_of(bad.fault)];
            leaf.since = std::min(leaf.since, bad.since);
        }
        leaves.push_back(leaf);
    }
    return leaves;
}

}  // namespace ibcheck::judge
