// Draws a RoCE site, and what its nodes know of it.
#include <fmt/core.h>

#include <cmath>

#include "ibcheck/judge/switches.hpp"
#include "roce.hpp"

namespace simulation {
namespace {

// Numbers from here on stand for a subnet with one host.
constexpr int first_link_subnet = 1 << 15;

std::string text_of_subnet(int subnet) {
    if (subnet < first_link_subnet) return fmt::format("10.{}.{}.0/24", subnet / 256, subnet % 256);
    return fmt::format("100.{}.{}.{}/31", subnet >> 15, (subnet >> 7) % 256, subnet % 128 * 2);
}

}  // namespace

void Roce::draw_site() {
    site_.rails = std::array<size_t, 12>{1, 1, 1, 1, 1, 1, 1, 2, 2, 2, 4, 8}.at(below(12));
    site_.per_leaf = std::array<size_t, 6>{2, 4, 8, 16, 24, 32}.at(below(6));
    site_.rail_optimised = chance(0.5);
    site_.dealt = chance(0.1);
    site_.mixed = !plain && chance(0.15);
    spines_ = static_cast<unsigned>(std::lround(std::exp2(between(1, 5))));
    subnets_ = std::array{Subnets::Flat, Subnets::PerLeaf, Subnets::PerPort}.at(below(3));
    if (chance(0.1)) subnets_ = Subnets::PerTwoLeaves;
    rails_meet_ = chance(0.5);
    // Nothing would tell the rails apart on a node that lacks one, if they had one subnet and did not meet.
    rails_share_subnet_ = (rails_meet_ || !site_.mixed) && chance(0.3);
    symmetric_ = chance(0.3);
    ignoring_ = std::array{0.0, 0.0, 0.5, 1.0}.at(below(4));
    bonded_ = chance(0.75) ? 0 : chance(0.7) ? 1 : 0.6;
    two_switches_ = chance(0.6);
    pins_legs_ = chance(0.5);
    mtu_ = chance(0.8) ? 4096 : 1024;
    cached_ = std::array{0.0, 0.5, 1.0}.at(below(3));
    if (chance(0.3)) {
        front_ = FrontEnd{.share = chance(0.7) ? 1 : 0.5,
                          .is_first = chance(0.5),
                          .carries_roce = chance(0.5),
                          .shares_leaves = chance(0.2),
                          .subnets = static_cast<Subnets>(below(4))};
        front_.use = static_cast<ibcheck::Use>(below(front_.carries_roce ? 3 : 2));
    }
    if (trouble != Trouble::Mixture) return;
    site_.absent = chance(0.3) ? between(0, 0.5) : 0;
    site_.ailing = chance(0.3) ? 0.03 : 0;
}

void Roce::draw_knowledge() {
    knowledge = std::array{Knowledge::Measured, Knowledge::Mixed, Knowledge::Unknown}.at(below(3));
    if (chance(0.1)) knowledge = Knowledge::Declared;
    site_.also_declared = knowledge == Knowledge::Declared || (knowledge != Knowledge::Unknown && chance(0.2));
    site_.mistakes = chance(0.3);
    site_.unproven = plain ? 0 : std::array{0.0, 0.0, 0.0, 0.1, 0.5, 1.0}.at(below(6));
    unproven_use_ = chance(0.5) ? ibcheck::Use::Expected : ibcheck::Use::Unknown;
    met_ = std::array{0.0, 0.5, 1.0, 1.0}.at(below(4));
    is_named_ = chance(0.1);
}

size_t Roce::racks() const {
    const size_t on_a_leaf = site_.rail_optimised ? site_.per_leaf : std::max<size_t>(site_.per_leaf / site_.rails, 1);
    return (site_.nodes + on_a_leaf - 1) / on_a_leaf;
}

size_t Roce::rack_of(size_t number) const {
    return site_.dealt ? number % racks() : number / ((site_.nodes + racks() - 1) / racks());
}

// A leaf has an even number. The next is that of the second switch of its bonds.
ModelPort Roce::make_port(size_t number, size_t rack, size_t rail) const {
    const bool is_front = rail == front_rail;
    const bool has_own_leaf = is_front ? !front_.shares_leaves : site_.rail_optimised;
    const auto place = [](size_t in, size_t on) { return static_cast<int>(in * (front_rail + 1) + on); };
    const size_t numbered_as = rails_share_subnet_ && !is_front ? 0 : rail;
    const std::array subnets{place(0, numbered_as), place(rack / 2, rail), place(rack, rail),
                             first_link_subnet + place(number, rail)};
    ModelPort port;
    port.fabric = rails_meet_ && !is_front ? 0 : static_cast<int>(rail);
    port.leaf = 2 * place(rack, has_own_leaf ? rail : 0);
    port.lid = static_cast<unsigned>(place(number, rail) + 1);
    port.subnet = subnets.at(static_cast<size_t>(is_front ? front_.subnets : subnets_));
    return port;
}

// As lib/node/node_info.cpp fills it.
ibcheck::PortInfo Roce::describe(const ModelPort& port, size_t rail) const {
    const bool is_named = is_named_ && rail != front_rail;
    ibcheck::PortInfo info;
    info.address.roce = info.certain = true;
    info.address.pkeys = {0x7fff};
    info.address.mtu = mtu_;
    info.address.legs = port.legs > 1 ? port.legs : 0;
    info.address.subnet = text_of_subnet(port.subnet);
    info.fabric = is_named ? std::to_string(port.fabric) : info.address.subnet;
    info.proven = is_named;
    info.may_cross = !is_named;
    return info;
}

std::vector<std::string> Roce::networks_met(size_t number, size_t rail, std::minstd_rand& own) const {
    const int subnet = make_port(number, rack_of(number), rail).subnet;
    if (subnet >= first_link_subnet) return {"point-to-point"};
    std::set<int> met;
    for (size_t job = std::min<size_t>(2 * racks(), 16); job > 0; --job)
        met.insert(make_port(number, own() % racks(), rail).subnet);
    met.erase(subnet);
    std::vector<std::string> networks;
    for (const int other : met) networks.push_back(text_of_subnet(other));
    return networks;
}

std::string Roce::name_of_leaf(const ModelPort& port) const {
    return std::to_string(port.leaf) + (switch_of(port, 1) != port.leaf ? "+" : "");
}

Model::Node Roce::make_node(size_t number) const {
    std::minstd_rand own = generator_of(number);
    const auto share = [&] { return static_cast<double>(own() % 10000) / 10000; };
    Node node{.answers = share() >= site_.absent, .starved = share() < site_.ailing};
    node.info.node = std::to_string(number);
    const size_t rack = rack_of(number);
    const size_t declared_rack = site_.mistakes && share() < 0.1 ? (rack + 1 + own() % 2) % racks() : rack;
    const bool has_lldp = knowledge == Knowledge::Measured || (knowledge == Knowledge::Mixed && share() < 0.5);
    const ibcheck::Use use = share() < site_.unproven ? unproven_use_ : ibcheck::Use::Proven;
    // Ports= proves a port that has never passed, and one that no job uses may have passed.
    const bool has_passed = use != ibcheck::Use::Expected && (plain || share() < 0.9);
    const bool has_met = has_passed && share() < met_;
    const bool has_bonds = share() < bonded_;
    const bool honours = share() >= ignoring_;
    const size_t lacking = site_.mixed && site_.rails > 1 && share() < 0.3 ? own() % site_.rails : site_.rails;

    std::vector<size_t> slots;
    for (size_t rail = 0; rail < site_.rails; ++rail) slots.push_back(rail);
    if (share() < front_.share) slots.insert(front_.is_first ? slots.begin() : slots.end(), front_rail);
    std::map<std::string, unsigned> rails;
    for (size_t slot = 0; slot < slots.size(); ++slot) {
        const size_t rail = slots[slot];
        const bool is_front = rail == front_rail;
        if (rail == lacking && !is_front) continue;
        ModelPort& port = node.ports.emplace_back(make_port(number, rack, rail));
        port.failure_time = Seconds(2 + 2.3 * share());
        port.legs = has_bonds ? 2 : 1;
        port.honours_labels = honours;
        if (share() < site_.ailing) port.ailment = Ailment::Dead;
        ibcheck::PortInfo& info = node.info.ports.emplace_back(describe(port, rail));
        info.name = info.adapter = std::to_string(slot);
        info.use = is_front ? std::min(front_.use, use) : use;
        port.is_proven = info.use == ibcheck::Use::Proven;
        const bool could_pass = !is_front || (front_.carries_roce && front_.use != ibcheck::Use::Expected);
        info.proven = info.proven || (has_passed && could_pass);
        // A port with a subnet of its own can only have passed with another subnet.
        const bool has_left_subnet = has_met || (has_passed && port.subnet >= first_link_subnet);
        if (has_left_subnet && could_pass && info.may_cross) info.reached = networks_met(number, rail, own);
        if (has_lldp) info.leaf = name_of_leaf(port);
        if (site_.also_declared) info.declared_leaf = std::to_string(make_port(number, declared_rack, rail).leaf);
        info.rail = rails[info.fabric]++;
    }
    for (ibcheck::PortInfo& info : node.info.ports) info.rails = rails[info.fabric];
    return node;
}

bool Roce::has_leaf_mate(PortRef ref) const {
    const ModelPort& own = port(ref);
    const auto is_mate = [&](const ModelPort& one) { return one.leaf == own.leaf && one.fabric == own.fabric; };
    for (size_t number = 0; number < site_.nodes; ++number) {
        if (number == node_of(ref.member) || rack_of(number) != rack_of(node_of(ref.member))) continue;
        if (ibcheck::any_in(make_node(number).ports, is_mate)) return true;
    }
    return false;
}

Roce::Roce(uint32_t seed) : Model(seed) {
    trouble = static_cast<Trouble>(std::discrete_distribution<int>({8, 15, 15, 10, 6, 1, 45})(rng_));
    // A recheck asks for an address once, and may then wait a second for it before it runs.
    blind_time += Seconds(1);
    plain = trouble == Trouble::DeadPort;
    // Small jobs and sites give the least evidence, so they are drawn most often.
    job_size = static_cast<size_t>(std::exp2(1 + 9 * std::pow(between(0, 1), 3)));
    site_.nodes = std::max(job_size + 2, static_cast<size_t>(std::exp2(2 + 9 * std::pow(between(0, 1), 2))));
    const std::vector<size_t> group = place_job();
    draw_site();
    draw_knowledge();
    for (const size_t number : group) add_member(number, make_node(number));
    add_trouble();
    for (const PortRef dead : plain ? testable_dead_ports(group.size()) : std::vector<PortRef>())
        is_alone_on_leaf = !has_leaf_mate(dead);
    infos_ = ibcheck::judge::place_on_switches(std::move(infos_));
}

}  // namespace simulation
