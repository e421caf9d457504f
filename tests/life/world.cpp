#include "world.hpp"

namespace life {

using namespace ibcheck;

World::World() {
    for (size_t i = 0; i < nodes * rails; ++i) {
        const size_t node = i / rails;
        cables_.push_back(
            {.node = cluster.names[node], .rail = i % rails, .leaf = node / on_a_leaf * rails + i % rails});
    }
    trickle_ = std::thread([this] {
        for (; !ended_; sleep_until(Deadline::in(Seconds(0.4)))) {
            const std::lock_guard lock(mutex_);
            for (Link& cable : cables_) {
                if (cable.ailments.count(Ailment::Errors) == 0) continue;
                cable.errors = std::min<uint64_t>(cable.errors + 1, 65535);
                cluster.set_port(cable.node, "counters/symbol_error", std::to_string(cable.errors), cable.rail);
            }
        }
    });
}

World::~World() {
    ended_ = true;
    trickle_.join();
}

void World::show(Link& cable) {
    const auto has = [&](Ailment ailment) { return cable.ailments.count(ailment) > 0; };
    const auto suffers = [&](Outage kind) { return outage == kind && cable.leaf == outage_leaf_; };
    const auto set = [&](const char* file, const std::string& text) {
        cluster.set_port(cable.node, file, text, cable.rail);
    };
    const bool is_up = !has(Ailment::Down) && !suffers(Outage::LeafDown);
    if (std::exchange(cable.is_up, is_up) && !is_up) ++cable.falls;
    set("state", !is_up ? "1: DOWN" : outage == Outage::NoSubnetManager ? "2: INIT" : "4: ACTIVE");
    set("phys_state", is_up ? "5: LinkUp" : "2: Polling");
    set("rate", has(Ailment::Slow) ? "100 Gb/sec (4X EDR)" : "200 Gb/sec (4X HDR)");
    set("fault", has(Ailment::Dead) || suffers(Outage::LeafHung) ? "dead" : "");
    set("island", suffers(Outage::UplinkDead) ? "cut" : "");
    set("counters/link_downed", std::to_string(cable.falls));
    set("counters/symbol_error", std::to_string(cable.errors));
}

void World::break_cable(size_t cable, Ailment ailment) {
    const std::lock_guard lock(mutex_);
    cables_.at(cable).ailments.insert(ailment);
    show(cables_.at(cable));
}

void World::mend(const std::string& node) {
    const std::lock_guard lock(mutex_);
    for (Link& cable : cables_) {
        if (cable.node != node || cable.ailments.empty()) continue;
        cable.ailments.clear();
        cable.errors = 0;
        cable.falls += cable.is_up ? 1 : 0;
        show(cable);
    }
}

void World::set_outage(Outage kind, size_t leaf) {
    const std::lock_guard lock(mutex_);
    outage = kind;
    outage_leaf_ = leaf;
    for (Link& cable : cables_) show(cable);
}

void World::wear(const std::string& node) {
    const std::lock_guard lock(mutex_);
    for (Link& cable : cables_) {
        if (cable.node != node) continue;
        if (cable.ailments.count(Ailment::Flapping) > 0 && cable.is_up) cable.falls += 5;
        if (cable.ailments.count(Ailment::Errors) > 0) cable.errors = std::min<uint64_t>(cable.errors + 4000, 65535);
        if (!cable.ailments.empty()) show(cable);
    }
}

void World::reboot(const std::string& node, bool diskless) {
    const std::lock_guard lock(mutex_);
    cluster.reboot(node, diskless);
    for (Link& cable : cables_) {
        if (cable.node == node) cable.falls = cable.errors = 0;
    }
}

std::vector<Link> World::cables_of(const std::string& node) const {
    const std::lock_guard lock(mutex_);
    return filtered(cables_, [&](const Link& cable) { return cable.node == node; });
}

bool World::is_cut_off(const std::string& node) const {
    if (outage == Outage::NoSubnetManager) return true;
    const bool of_leaf = outage == Outage::LeafDown || outage == Outage::LeafHung;
    return of_leaf && any_in(cables_of(node), [&](const Link& cable) { return cable.leaf == outage_leaf_; });
}

}  // namespace life
