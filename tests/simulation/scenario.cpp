// Draws a job, a fabric and its faults.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "ibcheck/judge/switches.hpp"
#include "ibcheck/pairtest/roster.hpp"
#include "model.hpp"

namespace simulation {

// The cluster's nodes that make up one group of the job, less those that are absent or late.
std::vector<size_t> Model::place_job() {
    job_size = static_cast<size_t>(std::exp2(between(1, 12.001)));
    job_size = std::min<size_t>(job_size, 4096);
    site_.nodes = std::max(job_size + 2, static_cast<size_t>(std::exp2(between(2, 13.001))));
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

void Model::draw_site() {
    site_.rails = std::array<size_t, 8>{1, 1, 1, 1, 2, 2, 4, 8}.at(below(8));
    site_.per_leaf = std::array<size_t, 4>{18, 20, 24, 32}.at(below(4));
    site_.rail_optimised = chance(0.5);
    site_.dealt = chance(0.1);
    site_.also_declared = chance(0.3);
    site_.mistakes = chance(0.3);
    // Without a pass to remember, nothing in a job of two nodes shows that they are on one fabric.
    site_.unproven = plain && job_size == 2 ? 0 : std::array{0.0, 0.1, 1.0}.at(below(3));
    spines_ = static_cast<unsigned>(2 + below(15));
    adaptive_ = chance(0.3);
    if (plain) return;
    site_.two_fabrics = chance(0.1);
    site_.mixed = chance(0.15);
    site_.partitions = chance(0.1);
    site_.absent = chance(0.3) ? between(0, 0.5) : 0;
    site_.ailing = chance(0.3) ? 0.03 : 0;
}

Model::Node Model::make_node(size_t number) const {
    // Consecutive seeds would give this generator nearly the same first numbers.
    std::minstd_rand own(static_cast<uint32_t>(((uint64_t{seed_} << 20U) + number) * 0x9e3779b97f4a7c15U >> 33U));
    const auto share = [&] { return static_cast<double>(own() % 10000) / 10000; };
    const size_t on_a_leaf = site_.rail_optimised ? site_.per_leaf : site_.per_leaf / site_.rails;
    const size_t racks = (site_.nodes + on_a_leaf - 1) / on_a_leaf;
    const size_t rack = site_.dealt ? number % racks : number / on_a_leaf;
    const auto leaf_of = [&](size_t in, size_t rail) {
        return static_cast<int>((site_.rail_optimised ? in * site_.rails + rail : in) * 2 +
                                (site_.two_fabrics ? in % 2 : 0));
    };
    Node node{.answers = share() >= site_.absent, .starved = share() < site_.ailing};
    node.info.node = std::to_string(number);
    const bool measures = knowledge == Knowledge::Measured || (knowledge == Knowledge::Mixed && share() < 0.5);
    const size_t declared_rack = site_.mistakes && share() < 0.1 ? (rack + 1 + own() % 2) % racks : rack;
    const bool proven = share() >= site_.unproven;
    const size_t rails = site_.mixed ? 1 + own() % site_.rails : site_.rails;
    node.info.ports.reserve(rails);
    for (size_t rail = 0; rail < rails; ++rail) {
        ModelPort& port = node.ports.emplace_back();
        port.leaf = leaf_of(rack, rail);
        port.fabric = port.leaf % 2;
        port.lid = static_cast<unsigned>(number * site_.rails + rail + 1);
        port.failure_time = Seconds(2 + 2.3 * share());
        port.limited = site_.partitions && share() < 0.3;
        if (share() < site_.ailing) port.ailment = Ailment::Dead;
        ibcheck::PortInfo& info = node.info.ports.emplace_back();
        info.name = info.adapter = std::to_string(rail);
        info.rail = static_cast<unsigned>(rail);
        info.rails = static_cast<unsigned>(rails);
        if (!port.limited) info.address.pkeys = {0x7fff};
        tell_switch(info, port, measures, leaf_of(declared_rack, rail));
        info.proven = info.certain || proven;
    }
    return node;
}

// A site that declares its switches also names its fabrics. One that declares nothing cannot tell them apart.
void Model::tell_switch(ibcheck::PortInfo& info, const ModelPort& port, bool measures, int declared) const {
    info.certain = knowledge != Knowledge::Unknown;
    info.may_cross = !info.certain;
    info.fabric = info.certain ? std::to_string(port.fabric) : "";
    info.routed = knowledge == Knowledge::Measured;
    if (info.certain && (!measures || site_.also_declared)) info.declared_leaf = std::to_string(declared);
    if (!measures) return;
    info.leaf_lid = static_cast<unsigned>(30'000 + port.leaf);
    info.leaf = fmt::format("0x{:016x}", info.leaf_lid);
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

void Model::add_outages() {
    // Any length up to a minute, and most often such that it begins or ends during the check.
    const auto any_span = [&]() -> Span {
        const Seconds length(chance(0.5) ? between(0, 12) : between(0, 60));
        const Seconds from = chance(0.5) ? Seconds(between(0, 13)) - length : Seconds(between(-3, 12));
        return {from, from + length};
    };
    for (size_t count = chance(0.4) ? 1 + below(2) : 0; count > 0; --count)
        reroutes_.push_back({any_span(), chance(0.5) ? -1 : static_cast<int>(below(spines_)), chance(0.25)});
    for (size_t count = chance(0.15) ? 1 + below(3) : 0; count > 0; --count) {
        const size_t member = below(ports_.size());
        const size_t index = below(ports_[member].size());
        ModelPort& port = ports_[member][index];
        if (port.moves_at) continue;
        const Span span = any_span();
        port.moves_at = span.from;
        if (chance(0.6)) port.unrouted = span;  // a new LID, and not only a new slot for its P_Key
        // The node remembers the LID that it had at its last check.
        infos_[member].ports[index].unsettled = span.from < Seconds(0) && port.unrouted.to > port.unrouted.from;
        disturbed = true;
    }
    // The subnet manager drops the route to one port. Only that port's switch can tell this from a dead cable.
    if (knowledge == Knowledge::Measured && drops_.empty() && chance(0.05)) {
        if (ModelPort& port = any_port(below(ports_.size())); !port.moves_at) port.unrouted = any_span();
    }
}

void Model::add_refusals() {
    const bool all_refuse = chance(0.05);
    const bool busy = chance(0.1);
    for (std::vector<ModelPort>& ports : ports_) {
        for (ModelPort& port : ports) {
            if (all_refuse || busy) drops_.try_emplace(port.leaf, all_refuse ? 1 : between(0, 0.95));
        }
    }
    if (chance(0.1)) any_port(below(ports_.size())).pings_barred = true;
    if (chance(0.05)) renumbered_.insert(any_port(below(ports_.size())).leaf);
}

Model::Model(uint32_t seed) : seed_(seed), rng_(seed) {
    plain = chance(0.25);
    knowledge = chance(0.5) ? Knowledge::Measured : static_cast<Knowledge>(1 + below(3));
    const std::vector<size_t> group = place_job();
    draw_site();
    for (const size_t number : group) add_member(number, make_node(number));
    if (plain) {
        any_port(below(ports_.size())).ailment = Ailment::Dead;
    } else {
        add_faults();
        add_refusals();
        add_outages();
    }
    infos_ = ibcheck::judge::place_on_switches(std::move(infos_));
}

}  // namespace simulation
