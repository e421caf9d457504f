#include "blame.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "explain/scan/hosts.hpp"
#include "ibcheck/base/lists.hpp"
#include "ibcheck/base/text.hpp"

namespace ibcheck::explain {
namespace {

constexpr size_t most_ranks = 50'000;
// More hosts than this do not fail at once by themselves; they share a switch or a setting.
constexpr size_t most_at_once = 3;

bool stand_out(const std::vector<Partners::Count>& leaders) {
    return !leaders.empty() && leaders.size() <= most_at_once && leaders.size() < leaders[0].partners;
}

bool is_timeout(const Event& event) {
    return event.cause->points == Points::at_either_end || event.cause->points == Points::at_server;
}

}  // namespace

void Evidence::add(const Event& event) {
    if (event.rank && !event.host.empty() && host_of_rank_.size() < most_ranks)
        host_of_rank_.try_emplace(*event.rank, event.host);
    // A reporter with no name may be one that is counted already: PyTorch repeats NCCL's warning without it.
    if (!is_timeout(event) || event.host.empty() || event.peer.empty() || event.host == event.peer) return;
    // Open MPI prints 192 for every peer whose IP address it cut, so a bare number may be many hosts.
    const bool is_host = names_a_host(event.peer);
    if (!is_host && !starts_with(event.peer, rank_label) && !starts_with(event.peer, lid_label)) return;
    reporters_.add(event.peer, event.host);
    // Two ranks or two LIDs may be one host.
    if (is_host && names_a_host(event.host) && event.cause->points == Points::at_either_end)
        peers_.add(event.host, event.peer);
}

std::string Evidence::host_of(const std::string& peer) const {
    const auto rank = starts_with(peer, rank_label) ? parse_unsigned(peer.substr(rank_label.size())) : std::nullopt;
    const auto found = rank ? host_of_rank_.find(static_cast<unsigned>(*rank)) : host_of_rank_.end();
    return found == host_of_rank_.end() ? peer : found->second;
}

// One timeout does not show which of its two ends failed. A host that is common to many timeouts is a suspect.
Blame Evidence::by_failed_pairs() const {
    const std::vector<Partners::Count> named = reporters_.leaders(), naming = peers_.leaders();
    const size_t most_reporters = named.empty() ? 0 : named[0].partners;
    Blame blame;
    if (stand_out(naming) && naming[0].partners > most_reporters) {
        for (const auto& [name, count] : naming)
            blame.suspects.push_back({name, fmt::format("it got no answer from {} different peers", count)});
    }
    if (stand_out(named) && (blame.suspects.empty() || 2 * most_reporters > naming[0].partners)) {
        for (const auto& [name, count] : named)
            blame.suspects.push_back({host_of(name), fmt::format("{} different hosts got no answer from it", count)});
    }
    blame.widespread = blame.suspects.empty() && !named.empty();
    return blame;
}

Blame Evidence::blame(const std::vector<Event>& events) const {
    Blame blame = by_failed_pairs();
    const std::vector<Suspect> by_pairs = std::move(blame.suspects);
    std::vector<Suspect>& suspects = blame.suspects;
    suspects.clear();
    const auto accuse = [&](const std::string& host, const std::string& grounds) {
        const auto known =
            std::find_if(suspects.begin(), suspects.end(), [&](const Suspect& s) { return s.host == host; });
        if (known == suspects.end()) return suspects.push_back({host, grounds});
        if (!contains(known->grounds, grounds)) known->grounds += "; " + grounds;
    };
    for (const Suspect& suspect : by_pairs) accuse(suspect.host, suspect.grounds);

    // A fault of its own port, first for a host that a timeout names too, and first for one that is not in the past.
    std::vector<const Event*> faults;
    std::set<std::string> silent;
    for (const Event& event : events) {
        if (is_timeout(event)) silent.insert(event.peer);
        if (event.cause->points == Points::at_own_port && names_a_host(event.host)) faults.push_back(&event);
    }
    const auto strength = [&](const Event* event) {
        return std::pair(silent.count(event->host) + reporters_.of(event->host) + peers_.of(event->host),
                         event->cause->kind != Kind::counter);
    };
    std::stable_sort(faults.begin(), faults.end(),
                     [&](const Event* a, const Event* b) { return strength(a) > strength(b); });
    for (const Event* fault : faults) {
        accuse(fault->host,
               fmt::format("{}{}{}", fault->cause->title, fault->detail.empty() ? "" : ": ", fault->detail));
        if (silent.count(fault->host) > 0 && reporters_.of(fault->host) < 2)
            accuse(fault->host, "another host got no answer from it");
    }

    // A process that dies leaves its peers to time out.
    for (auto event = events.begin(); event != events.end() && !is_timeout(*event); ++event) {
        const auto same = [&](const Suspect& suspect) { return suspect.host == event->host; };
        if (event->cause->points == Points::at_software && any_in(by_pairs, same))
            accuse(event->host,
                   fmt::format("its own software failed first ({}), so its cable may be sound", event->cause->title));
    }
    return blame;
}

}  // namespace ibcheck::explain
