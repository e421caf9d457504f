// Draws an InfiniBand fabric and its faults, and routes packets over it.
#include "infiniband.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "ibcheck/judge/switches.hpp"

namespace simulation {

using ibcheck::any_in;

// Routes go by destination LID, as a subnet manager lays them. Adaptive routing takes any spine, each time anew.
bool Infiniband::routes(int from_leaf, int to_leaf, unsigned lid, Seconds time, bool adaptive) {
    if (from_leaf % 2 != to_leaf % 2 || hung_.count(from_leaf) + hung_.count(to_leaf) > 0) return false;
    const unsigned spine = adaptive ? static_cast<unsigned>(below(spines_)) : lid % spines_;
    const bool rerouting = any_in(reroutes_, [&](const Reroute& reroute) {
        const bool crosses = from_leaf != to_leaf && (reroute.spine < 0 || reroute.spine == static_cast<int>(spine));
        return reroute.span.covers(time) && (reroute.everywhere || crosses);
    });
    if (rerouting || from_leaf == to_leaf) return !rerouting;
    return isolated_.count(from_leaf) + isolated_.count(to_leaf) + dead_links_.count({from_leaf, spine}) +
               dead_links_.count({to_leaf, spine}) ==
           0;
}

bool Infiniband::delivers(const ModelPort& from, const ModelPort& to, const ibcheck::Path&, Seconds time) {
    const bool stale = to.moves_at && time >= *to.moves_at && to.address_read_at < *to.moves_at;
    return !stale && !to.unrouted.covers(time) && !(from.limited && to.limited) &&
           routes(from.leaf, to.leaf, to.lid, time, adaptive_);
}

bool Infiniband::has_path(const ModelPort& own, const ModelPort& other, Seconds time) {
    return routes(own.leaf, other.leaf, other.lid, time, false) && routes(other.leaf, own.leaf, own.lid, time, false);
}

void Infiniband::remember(const ibcheck::pairtest::PairReport& report) {
    for (const PortRef ref : report.on_fabric) infos_[ref.member].ports[ref.port].proven = true;
}

void Infiniband::draw_site() {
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
    two_fabrics_ = chance(0.1);
    // A job on two fabrics that nothing tells apart has nodes that cannot talk.
    is_miswired_ = two_fabrics_ && knowledge == Knowledge::Unknown;
    site_.mixed = chance(0.15);
    partitions_ = chance(0.1);
    site_.absent = chance(0.3) ? between(0, 0.5) : 0;
    site_.ailing = chance(0.3) ? 0.03 : 0;
}

Model::Node Infiniband::make_node(size_t number) const {
    std::minstd_rand own = generator_of(number);
    const auto share = [&] { return static_cast<double>(own() % 10000) / 10000; };
    const size_t on_a_leaf = site_.rail_optimised ? site_.per_leaf : site_.per_leaf / site_.rails;
    const size_t racks = (site_.nodes + on_a_leaf - 1) / on_a_leaf;
    const size_t rack = site_.dealt ? number % racks : number / on_a_leaf;
    const auto leaf_of = [&](size_t in, size_t rail) {
        return static_cast<int>((site_.rail_optimised ? in * site_.rails + rail : in) * 2 +
                                (two_fabrics_ ? in % 2 : 0));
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
        port.limited = partitions_ && share() < 0.3;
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
void Infiniband::tell_switch(ibcheck::PortInfo& info, const ModelPort& port, bool measures, int declared) const {
    info.certain = knowledge != Knowledge::Unknown;
    info.may_cross = !info.certain;
    info.fabric = info.certain ? std::to_string(port.fabric) : "";
    info.routed = knowledge == Knowledge::Measured;
    if (info.certain && (!measures || site_.also_declared)) info.declared_leaf = std::to_string(declared);
    if (!measures) return;
    info.leaf_lid = static_cast<unsigned>(30'000 + port.leaf);
    info.leaf = fmt::format("0x{:016x}", info.leaf_lid);
}

void Infiniband::add_moves() {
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

void Infiniband::add_refusals() {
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

Infiniband::Infiniband(uint32_t seed) : Model(seed) {
    plain = chance(0.25);
    knowledge = chance(0.5) ? Knowledge::Measured : static_cast<Knowledge>(1 + below(3));
    job_size = static_cast<size_t>(std::exp2(between(1, 12.001)));
    job_size = std::min<size_t>(job_size, 4096);
    site_.nodes = std::max(job_size + 2, static_cast<size_t>(std::exp2(between(2, 13.001))));
    const std::vector<size_t> group = place_job();
    draw_site();
    for (const size_t number : group) add_member(number, make_node(number));
    if (plain) {
        any_port(below(ports_.size())).ailment = Ailment::Dead;
    } else {
        add_faults();
        add_refusals();
        add_reroutes();
        add_moves();
    }
    infos_ = ibcheck::judge::place_on_switches(std::move(infos_));
}

}  // namespace simulation
