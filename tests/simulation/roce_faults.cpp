// Draws what is wrong with a RoCE site.
#include "roce.hpp"

namespace simulation {

ModelPort& Roce::any_rail_port() {
    for (;;) {
        ModelPort& port = any_port(below(ports_.size()));
        if (port.fabric != static_cast<int>(front_rail)) return port;
    }
}

int Roce::any_switch() {
    const ModelPort& port = any_rail_port();
    return switch_of(port, static_cast<unsigned>(below(2)));
}

void Roce::add_dead_path() {
    const auto spine = static_cast<unsigned>(below(spines_));
    if (chance(0.5))
        dead_spines_.insert(static_cast<int>(spine));
    else
        dead_links_.emplace(any_switch(), spine);
    is_miswired_ = true;
}

void Roce::add_switch_mtu() {
    const size_t where = below(5);
    const int leaf = any_rail_port().leaf;
    if (where == 0) small_switches_.insert(any_switch());
    if (where == 1) small_switches_.insert({leaf, leaf + 1});
    if (where == 2) small_spines_.insert(static_cast<int>(below(spines_)));
    for (unsigned spine = 0; where == 3 && spine < spines_; ++spine) small_spines_.insert(static_cast<int>(spine));
    if (where == 4) all_small_ = true;
    is_miswired_ = true;
}

void Roce::add_missing_route() {
    ModelPort& port = any_rail_port();
    const size_t where = below(3);
    if (where == 0) port.lacks_route = true;
    if (where == 1) unrouted_.emplace(-1, port.subnet);
    if (where == 2) unrouted_.emplace(any_rail_port().leaf, port.subnet);
    is_miswired_ = true;
}

void Roce::add_mixture() {
    add_faults();
    add_reroutes();
    for (size_t count = chance(0.15) ? 1 + below(3) : 0; count > 0; --count) add_dead_path();
    for (size_t count = chance(0.4) ? 1 + below(2) : 0; count > 0; --count) {
        if (ModelPort& port = any_rail_port(); port.legs > 1) port.ailment = Ailment::DeadLeg;
    }
    if (chance(0.08)) any_rail_port().ailment = Ailment::SmallMtu;
    if (chance(0.08)) add_switch_mtu();
    if (chance(0.08)) add_missing_route();
    if (chance(0.08)) {
        const int number = any_switch();
        restarts_[number] = any_span();
        disturbed = true;
    }
    // Half of the time, the two switches of a rack's bonds fail together.
    for (std::set<int>* switches : {&isolated_, &hung_}) {
        if (!switches->empty() && chance(0.5)) switches->insert(*switches->begin() + 1);
    }
}

void Roce::add_trouble() {
    if (trouble == Trouble::DeadPort) any_rail_port().ailment = Ailment::Dead;
    if (trouble == Trouble::DeadPath) add_dead_path();
    if (trouble == Trouble::SwitchMtu) add_switch_mtu();
    if (trouble == Trouble::Route) add_missing_route();
    if (trouble == Trouble::Blocked) blocked_ = is_miswired_ = true;
    if (trouble == Trouble::Mixture) add_mixture();
}

}  // namespace simulation
