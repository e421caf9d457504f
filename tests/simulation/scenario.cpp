// Draws a job, and the faults that any kind of fabric can have.
#include <algorithm>
#include <numeric>

#include "ibcheck/pairtest/roster.hpp"
#include "model.hpp"

namespace simulation {

// The cluster's nodes that make up one group of the job, less those that are absent or late.
std::vector<size_t> Model::place_job() {
    scattered = chance(0.3) && site_.nodes > 2 * job_size;
    std::vector<size_t> nodes(job_size);
    std::iota(nodes.begin(), nodes.end(), below(site_.nodes - job_size + 1));
    if (scattered) {
        std::set<size_t> drawn;
        while (drawn.size() < job_size) drawn.insert(below(site_.nodes));
        nodes.assign(drawn.begin(), drawn.end());
    }
    std::vector<std::string> names;
    for (const size_t node : nodes) names.push_back(std::to_string(node));
    std::vector<size_t> group;
    const bool absences = !plain && chance(0.15);
    const std::vector<std::vector<std::string>> groups = ibcheck::pairtest::deal_into_groups(names);
    now_ = Seconds(absences ? 3 : between(0.02, 0.5));  // the leader waits for those that are absent
    for (const std::string& name : groups[below(groups.size())]) {
        const bool leads = group.empty();
        if (!absences || !chance(leads ? 0.4 : 0.1)) group.push_back(std::stoul(name));
    }
    return group.empty() ? std::vector{nodes[0]} : group;
}

void Model::add_member(size_t number, Node node) {
    numbers_.push_back(number);
    ports_.push_back(std::move(node.ports));
    infos_.push_back(std::move(node.info));
}

void Model::add_faults() {
    const auto any_leaf = [&] { return any_port(below(ports_.size())).leaf; };
    size_t member = chance(0.2) ? 0 : below(ports_.size());
    const bool adjacent = chance(0.5);
    for (size_t count = chance(0.5) ? 0 : 1 + below(4); count > 0; --count) {
        ModelPort& port = any_port(member);
        port.ailment = static_cast<Ailment>(1 + below(5));
        port.loss = between(0.02, 0.95);
        port.burst = Seconds(between(0.2, 8));
        member = adjacent ? (member + 1) % ports_.size() : below(ports_.size());
    }
    for (size_t count = chance(0.25) ? 1 + below(3) : 0; count > 0; --count)
        dead_links_.emplace(any_leaf(), below(spines_));
    if (chance(0.08)) isolated_.insert(any_leaf());
    if (chance(0.08)) hung_.insert(any_leaf());
    for (size_t count = chance(0.15) ? 1 + below(3) : 0; count > 0 && ports_.size() > 1; --count)
        dies_in_step_[1 + below(ports_.size() - 1)] = static_cast<int>(1 + below(8));
    for (size_t count = chance(0.15) ? 1 + below(4) : 0; count > 0; --count)
        starved_[below(ports_.size())] = Seconds(between(0.1, 3));
    disturbed = !dies_in_step_.empty() || !starved_.empty();
}

// Any length up to a minute, and most often such that it begins or ends during the check.
Span Model::any_span() {
    const Seconds length(chance(0.5) ? between(0, 12) : between(0, 60));
    const Seconds from = chance(0.5) ? Seconds(between(0, 13)) - length : Seconds(between(-3, 12));
    return {from, from + length};
}

void Model::add_reroutes() {
    for (size_t count = chance(0.4) ? 1 + below(2) : 0; count > 0; --count)
        reroutes_.push_back({any_span(), chance(0.5) ? -1 : static_cast<int>(below(spines_)), chance(0.25)});
}

// Consecutive seeds would give this generator nearly the same first numbers.
std::minstd_rand Model::generator_of(size_t number) const {
    return std::minstd_rand(static_cast<uint32_t>(((uint64_t{seed_} << 20U) + number) * 0x9e3779b97f4a7c15U >> 33U));
}

}  // namespace simulation
