#include "ibcheck/report/history/suspects.hpp"

#include "ibcheck/report/history/deduplicator.hpp"

namespace ibcheck::report {
namespace {

constexpr size_t max_partners = 16;
constexpr size_t max_attempts = 4;

}  // namespace

void Suspects::Named::meet(const Named& partner) {
    if (std::count(partners.begin(), partners.end(), &partner) > 0) return;
    more_partners = partners.size() == max_partners;
    if (!more_partners) partners.push_back(&partner);
}

bool Suspects::Named::stands_out() const {
    // One job that meets a dead link between switches names many sound ports at once.
    if (convicted || attempts.size() < 2) return false;
    // A sound port is named whenever it meets a bad one, so a partner that is named far more often explains it.
    std::set<std::string_view> nodes;
    for (const Named* partner : partners) {
        if (partner->times.count <= 2 * times.count) nodes.insert(partner->node);
    }
    return nodes.size() >= 2;
}

Suspects::Named* Suspects::name(const std::string& node, const std::string& port, const Finding& finding,
                                const Record& record) {
    const uint64_t key = fingerprint(node, port);
    if (ports_.size() == max_ports && ports_.count(key) == 0) {
        overflowed_ = true;
        return nullptr;
    }
    Named& named = ports_[key];
    named.node = node;
    named.port = port;
    named.times.add(record.time);
    named.broken += finding.code == code::path_broken.name ? 1 : 0;
    auto& attempts = named.attempts;
    const std::pair attempt(record.job, record.attempt);
    const auto place = std::lower_bound(attempts.begin(), attempts.end(), attempt);
    if (place == attempts.end() || *place != attempt) attempts.insert(place, attempt);
    if (attempts.size() > max_attempts) attempts.erase(attempts.begin());
    return &named;
}

void Suspects::add(const Finding& finding, const Record& record) {
    if (finding.code != code::path_broken.name && finding.code != code::pair_flaky.name) return;
    Named* near = name(finding.node, finding.port, finding, record);
    if (near != nullptr && record.time >= near->cable_seen) {
        near->cable = finding.cable;
        near->cable_seen = record.time;
    }
    Named* far = finding.peer.empty() ? nullptr : name(finding.peer, finding.peer_port, finding, record);
    if (near == nullptr || far == nullptr) return;
    near->meet(*far);
    far->meet(*near);
}

void Suspects::drop_convicted(const Finding& finding, WallTime drained) {
    const auto found = ports_.find(fingerprint(finding.node, finding.port));
    if (found != ports_.end() && drained >= found->second.times.last) found->second.convicted = true;
}

std::pair<std::vector<Suspect>, size_t> Suspects::ranked(size_t limit) const {
    std::vector<const Named*> all;
    for (const auto& entry : ports_) {
        if (entry.second.stands_out()) all.push_back(&entry.second);
    }
    std::sort(all.begin(), all.end(), [](const Named* a, const Named* b) {
        return std::tie(b->times.count, a->node, a->port) < std::tie(a->times.count, b->node, b->port);
    });
    std::vector<Suspect> suspects;
    for (size_t i = 0; i < std::min(limit, all.size()); ++i) {
        const Named& named = *all[i];
        Suspect& suspect = suspects.emplace_back(Suspect{.node = named.node,
                                                         .port = named.port,
                                                         .cable = named.cable,
                                                         .named = named.times,
                                                         .broken = named.broken});
        for (const Named* partner : named.partners) suspect.partners.names.insert(partner->node);
        suspect.partners.more = named.more_partners;
        for (const auto& [job, attempt] : named.attempts) {
            if (suspect.jobs.empty() || suspect.jobs.back() != job) suspect.jobs.push_back(job);
        }
    }
    return {std::move(suspects), all.size()};
}

}  // namespace ibcheck::report
