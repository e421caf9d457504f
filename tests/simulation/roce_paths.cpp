// The way of one packet through a RoCE fabric.
#include "roce.hpp"

namespace simulation {
namespace {

// What fits where the MTU is small: the next size but one below the hosts'.
unsigned small_size(unsigned mtu) {
    return mtu / 4;
}

}  // namespace

uint64_t Roce::hash(uint64_t a, uint64_t b, uint64_t c) const {
    uint64_t value = seed_;
    for (const uint64_t word : {a, b, c}) {
        value = (value ^ word) * 0x9e3779b97f4a7c15U;
        value = (value ^ (value >> 29U)) * 0xbf58476d1ce4e5b9U;
        value ^= value >> 32U;
    }
    return value;
}

int Roce::switch_of(const ModelPort& port, unsigned leg) const {
    return port.leaf + (two_switches_ && port.legs > 1 ? static_cast<int>(leg) : 0);
}

bool Roce::switch_carries(int number, unsigned bytes, Seconds time) const {
    if (bytes > small_size(mtu_) && (all_small_ || small_switches_.count(number) > 0)) return false;
    const auto restart = restarts_.find(number);
    if (hung_.count(number) > 0 || (restart != restarts_.end() && restart->second.covers(time))) return false;
    return !ibcheck::any_in(reroutes_, [&](const Reroute& one) { return one.everywhere && one.span.covers(time); });
}

bool Roce::spine_carries(int spine, int from, int to, unsigned bytes, Seconds time) const {
    const auto is_cut = [&](int end) { return isolated_.count(end) + dead_links_.count({end, spine}) > 0; };
    const auto is_out = [&](const Reroute& one) {
        return (one.spine < 0 || one.spine == spine) && one.span.covers(time);
    };
    if (bytes > small_size(mtu_) && small_spines_.count(spine) > 0) return false;
    return dead_spines_.count(spine) == 0 && !is_cut(from) && !is_cut(to) && !ibcheck::any_in(reroutes_, is_out);
}

// Each choice on the way is a hash of the addresses and the label. The second leg of a bond is the one that dies.
bool Roce::forwards(const ModelPort& from, const ModelPort& to, uint32_t label, unsigned bytes, Seconds time) const {
    const bool is_routed = from.subnet != to.subnet;
    if (from.fabric != to.fabric) return false;
    const bool swaps = symmetric_ && from.lid > to.lid;
    const uint64_t flow = swaps ? hash(to.lid, from.lid, label) : hash(from.lid, to.lid, label);
    const auto leg_of = [&](const ModelPort& port) {
        return static_cast<unsigned>(hash(flow, port.lid, 0) % port.legs);
    };
    const unsigned out = pins_legs_ && label != 0 ? label % from.legs : leg_of(from);
    const int first = switch_of(from, out);
    unsigned in = leg_of(to);
    // A switch that has a leg of the bond uses its own.
    if (switch_of(to, in) != first && switch_of(to, 1 - in) == first) in = 1 - in;
    const int last = switch_of(to, in);
    const auto drops = [&](const ModelPort& port, unsigned leg) {
        return port.ailment == Ailment::DeadLeg ? leg == 1
                                                : port.ailment == Ailment::SmallMtu && bytes > small_size(mtu_);
    };
    if (drops(from, out) || drops(to, in) || !switch_carries(first, bytes, time)) return false;
    if (first == last) return true;
    if (is_routed && unrouted_.count({-1, to.subnet}) + unrouted_.count({from.leaf, to.subnet}) > 0) return false;
    return spine_carries(static_cast<int>(flow % spines_), first, last, bytes, time) &&
           switch_carries(last, bytes, time);
}

// `exchange` has put the queue pairs' numbers above the label's 20 bits.
bool Roce::delivers(const ModelPort& from, const ModelPort& to, const ibcheck::Path& path, Seconds time) {
    if (blocked_ || (from.fabric == static_cast<int>(front_rail) && !front_.carries_roce)) return false;
    const uint32_t label = path.flow_label & 0xfffffU;
    const uint32_t used = from.honours_labels && label != 0 ? label : path.flow_label >> 20U;
    return forwards(from, to, used, path.mtu == 0 ? mtu_ : path.mtu, time);
}

bool Roce::has_path(const ModelPort& own, const ModelPort& other, Seconds time) {
    if (own.subnet != other.subnet && (own.lacks_route || other.lacks_route)) return false;
    for (const auto& [from, to] : {std::pair(&own, &other), std::pair(&other, &own)}) {
        if (!knows_next_hop(*from, *to) && !carries_arp(*from, *to, time)) return false;
    }
    for (uint32_t flow = 1; flow <= 64; ++flow) {
        const ibcheck::Path path{flow << 20U};
        if (delivers(own, other, path, time) && delivers(other, own, path, time)) return true;
    }
    return false;
}

}  // namespace simulation
