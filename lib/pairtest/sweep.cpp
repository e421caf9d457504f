#include "ibcheck/pairtest/sweep.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "ibcheck/judge/blame.hpp"
#include "ibcheck/base/hostlist.hpp"
#include "ibcheck/group/session.hpp"
#include "stress.hpp"
#include "witnesses.hpp"

namespace ibcheck {
namespace {

// As in a round-robin tournament: the last place stands still, and an odd pool leaves it empty.
std::vector<std::pair<unsigned, unsigned>> meetings_in(size_t round, size_t ports) {
    const size_t turning = ports - 1 + ports % 2;
    std::vector<std::pair<unsigned, unsigned>> places;
    for (size_t a = 0; round < turning && a < turning; ++a) {
        const size_t mirrored = (round + turning - a) % turning;
        const size_t b = mirrored == a ? turning : mirrored;
        if (a < b && b < ports) places.emplace_back(a, b);
    }
    return places;
}

// The same on every node and in every release.
uint32_t hash_of(const std::string& text) {
    uint32_t hash = 5381;
    for (const char letter : text) hash = hash * 33 + static_cast<unsigned char>(letter);
    return hash;
}

}  // namespace

Sweep sweep_group(Group& group, const Progress& progress) {
    const Profiles& profiles = group.profiles();
    const Pools pools = form_pools(profiles);
    Sweep sweep;
    size_t rounds = 0;
    for (const Pool& pool : pools) {
        rounds = std::max(rounds, pool.ports.size() - 1 + pool.ports.size() % 2);
        Rail& rail = sweep.rails.emplace_back();
        for (const PortRef port : pool.ports) rail.ports.push_back(label_of(profiles, port));
    }
    Tally tally;
    Speeds speeds;
    Seconds last_failure{0};
    size_t failed = 0;
    for (size_t number = 0; number < rounds && group.wait_until(group.now()); ++number) {
        Pairs pairs;
        std::vector<std::pair<size_t, Rail::Cell>> cells;
        for (size_t index = 0; index < pools.size(); ++index) {
            const std::vector<PortRef>& ports = pools[index].ports;
            for (const auto& [a, b] : meetings_in(number, ports.size())) {
                if (ports[a].member == ports[b].member) continue;
                pairs.push_back({ports[a], ports[b], pools[index].pkey, Load::Measure});
                cells.push_back({index, {a, b, {}}});
            }
        }
        const Round round = group.exchange(pairs);
        tally.add(pairs, round, &Link::first);
        for (size_t i = 0; i < pairs.size(); ++i) {
            speeds.add(pairs[i], round.trials[i]);
            sweep.rails[cells[i].first].pairs.emplace_back(cells[i].second).trial = round.trials[i];
            if (round.trials[i].ending == Ending::Passed) continue;
            ++failed;
            last_failure = round.began;
        }
        progress(number + 1, rounds, failed);
    }
    Dice dice(1);
    if (failed > 0) run_round_two(group, tally, last_failure, dice);

    Examination examination{judge_pairs(profiles, tally), {}};
    speeds.conclude(profiles, examination);
    sweep.findings = examination.findings;
    sweep.microseconds = examination.microseconds;
    sweep.gbps = examination.gbps;
    std::vector<std::string> nodes;
    for (const Profile& profile : profiles) nodes.push_back(profile.node);
    sweep.nodes = compress_names(nodes);
    return sweep;
}

SweepPart run_sweep(const Site& site, const std::vector<std::string>& nodes, std::shared_ptr<const Notary> notary,
                    const std::function<std::string(const std::string&)>& address_of, const Progress& progress) {
    SweepPart part;
    const Seconds timeout = site.settings.timeout;
    const uint32_t number = hash_of(join(nodes, ","));
    const Deadline end = site.deadline + timeout * static_cast<double>(nodes.size() + 6);
    Agenda agenda;
    agenda.name = fmt::format("sweep {}", number);
    agenda.number = number;
    agenda.nodes = nodes;
    agenda.self = site.node;
    agenda.ports = site.settings.port_range;
    agenda.start = site.start();
    // A parallel shell starts its nodes less evenly than slurmd does, so the window is a whole Timeout.
    agenda.window = timeout;
    agenda.step_limit = timeout / 3;
    agenda.last_profile = site.deadline + timeout * 2;
    agenda.last_round = end - timeout;
    agenda.end = end;
    agenda.notary = std::move(notary);
    agenda.address_of = address_of;
    {
        Meeting meeting(agenda, [&](LiveGroup& group) {
            Sweep& sweep = part.whole.emplace(sweep_group(group, progress));
            append(sweep.findings, group.absences());
            append(sweep.findings, judge_peers(group.profiles()));
            site.settings.grade(sweep.findings);
            std::vector<Ruling> rulings;
            for (const Profile& profile : group.profiles())
                rulings.emplace_back().findings = concerning(profile.node, sweep.findings);
            for (const Profile& profile : group.profiles()) append(sweep.findings, profile.findings);
            sort_worst_first(sweep.findings);
            return rulings;
        });
        const Inspection inspection = inspect(site, {});
        part.own = inspection.findings;
        const Result<Ruling> ruling = meeting.attend(profile_of(site, inspection), inspection, [](const Ruling&) {});
        append(part.own, ruling ? ruling->findings : Findings{meeting.failure()});
    }
    return part;
}

}  // namespace ibcheck
