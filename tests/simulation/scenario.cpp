// Draws a job, a fabric and its faults.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "ibcheck/group/roster.hpp"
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
    const std::vector<std::vector<std::string>> groups = ibcheck::group::deal_into_groups(names);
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
            port.limited = partitions && chance(0.3);
            ibcheck::PortInfo& port_info = info.ports.emplace_back();
            port_info.name = port_info.adapter = std::to_string(rail);
            port_info.fabric = std::to_string(port.fabric);
            port_info.leaf = std::to_string(port.leaf);
            port_info.certain = port_info.routed = true;
            port_info.rail = static_cast<unsigned>(rail);
            if (!port.limited) port_info.address.pkeys = {0x7fff};
        }
    }
}

void Model::add_faults() {
    const auto any_port = [&](size_t member) -> ModelPort& { return ports_[member][below(ports_[member].size())]; };
    const auto any_leaf = [&] { return any_port(below(ports_.size())).leaf; };
    if (plain) {
        any_port(below(ports_.size())).ailment = Ailment::Dead;
        return;
    }
    size_t member = chance(0.2) ? 0 : below(ports_.size());
    const bool adjacent = chance(0.5);
    for (size_t count = chance(0.5) ? 0 : 1 + below(4); count > 0; --count) {
        ModelPort& port = any_port(member);
        port.ailment = static_cast<Ailment>(1 + below(4));
        port.loss = between(0.02, 0.95);
        member = adjacent ? (member + 1) % ports_.size() : below(ports_.size());
    }
    for (size_t count = chance(0.25) ? 1 + below(3) : 0; count > 0; --count)
        dead_links_.emplace(any_leaf(), below(spines_));
    if (chance(0.08)) isolated_.insert(any_leaf());
    if (chance(0.08)) hung_.insert(any_leaf());
    if (chance(0.35)) {
        const Seconds from(chance(0.8) ? between(-3, 0.2) : between(0, 7));
        reroute_ = Reroute{.from = from,
                           .to = from + Seconds(chance(0.5) ? 5 : between(0, 5)),
                           .spine = chance(0.5) ? -1 : static_cast<int>(below(spines_)),
                           .everywhere = chance(0.2)};
    }
    for (size_t count = chance(0.15) ? 1 + below(3) : 0; count > 0 && ports_.size() > 1; --count) {
        dies_in_round_[1 + below(ports_.size() - 1)] = static_cast<int>(1 + below(2));
    }
}

Model::Model(uint32_t seed) : rng_(seed) {
    plain = chance(0.25);
    build(place_job());
    add_faults();
}

}  // namespace simulation
