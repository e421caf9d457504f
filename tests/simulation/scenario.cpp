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
    scattered = chance(0.3);
    std::vector<size_t> nodes(job_size);
    std::iota(nodes.begin(), nodes.end(), below(64));
    if (scattered) {
        std::set<size_t> drawn;
        while (drawn.size() < job_size) drawn.insert(below(std::max<size_t>(1024, 4 * job_size)));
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

void Model::build(const std::vector<size_t>& nodes) {
    const size_t rails = std::array<size_t, 8>{1, 1, 1, 1, 2, 2, 4, 8}.at(below(8));
    const size_t per_leaf = std::array<size_t, 4>{18, 20, 24, 32}.at(below(4));
    const bool rail_optimised = chance(0.5);
    const bool two_fabrics = !plain && chance(0.1);
    const bool mixed = !plain && chance(0.15);
    const bool partitions = !plain && chance(0.1);
    spines_ = static_cast<unsigned>(2 + below(15));
    adaptive_ = chance(0.3);
    for (const size_t node : nodes) {
        ibcheck::NodeInfo& info = infos_.emplace_back();
        std::vector<ModelPort>& ports = ports_.emplace_back();
        info.node = std::to_string(node);
        const size_t own_rails = mixed ? 1 + below(rails) : rails;
        for (size_t rail = 0; rail < own_rails; ++rail) {
            ModelPort& port = ports.emplace_back();
            port.fabric = two_fabrics ? static_cast<int>(node / per_leaf % 2) : 0;
            port.leaf =
                static_cast<int>(rail_optimised ? node / per_leaf * rails + rail : node / (per_leaf / rails)) * 2 +
                port.fabric;
            port.lid = static_cast<unsigned>(node * rails + rail + 1);
            port.failure_time = Seconds(between(2, 4.3));
            port.limited = partitions && chance(0.3);
            ibcheck::PortInfo& port_info = info.ports.emplace_back();
            port_info.name = port_info.adapter = std::to_string(rail);
            port_info.fabric = std::to_string(port.fabric);
            port_info.certain = port_info.routed = true;
            port_info.rail = static_cast<unsigned>(rail);
            if (!port.limited) port_info.address.pkeys = {0x7fff};
        }
    }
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

void Model::tell_switches() {
    const bool mistakes = !plain && chance(0.3);
    const bool also_declared = chance(0.3);
    for (size_t member = 0; member < ports_.size(); ++member) {
        const bool measures = knowledge == Knowledge::Measured || (knowledge == Knowledge::Mixed && chance(0.5));
        const bool mistaken = mistakes && chance(0.1);
        for (size_t index = 0; index < ports_[member].size(); ++index) {
            const ModelPort& port = ports_[member][index];
            ibcheck::PortInfo& info = infos_[member].ports[index];
            const int declared = mistaken ? any_port(below(ports_.size())).leaf : port.leaf;
            if (knowledge != Knowledge::Unknown && (!measures || also_declared))
                info.declared_leaf = std::to_string(declared);
            // Without management packets the site names the fabric with Fabric=, and nothing shows that rails meet.
            info.routed = knowledge == Knowledge::Measured;
            info.rails = static_cast<unsigned>(ports_[member].size());
            if (!measures) continue;
            info.leaf_lid = static_cast<unsigned>(50'000 + port.leaf);
            info.leaf = fmt::format("0x{:016x}", info.leaf_lid);
        }
    }
    infos_ = ibcheck::judge::place_on_switches(std::move(infos_));
}

Model::Model(uint32_t seed) : rng_(seed) {
    plain = chance(0.25);
    knowledge = chance(0.5) ? Knowledge::Measured : static_cast<Knowledge>(1 + below(3));
    build(place_job());
    if (plain) {
        any_port(below(ports_.size())).ailment = Ailment::Dead;
    } else {
        add_faults();
        add_refusals();
        add_outages();
    }
    tell_switches();
}

}  // namespace simulation
