#include "flows.hpp"

namespace ibcheck::pairtest {

uint32_t draw_flow(const PortInfo& port, Rng& rng) {
    // The field has 20 bits, and the next few labels are for a bond's other legs.
    return port.address.roce ? static_cast<uint32_t>(1 + rng() % 0xff000) : 0;
}

Pairs with_flows(const NodeInfos& infos, const Pairs& pairs, Rng& rng) {
    constexpr unsigned max_legs = 8;
    Pairs flows;
    for (const Pair& pair : pairs) {
        const PortInfo& a = port_of(infos, pair.a);
        const uint32_t label = draw_flow(a, rng);
        const unsigned legs = std::clamp(std::max(a.address.legs, port_of(infos, pair.b).address.legs), 1U, max_legs);
        for (unsigned leg = 0; leg < legs; ++leg) flows.emplace_back(pair).path.flow_label = label + leg;
    }
    return flows;
}

Pairs compare_flows(const NodeInfos& infos, const PairResult& tested, unsigned others, Rng& rng) {
    const PortInfo& a = port_of(infos, tested.pair.a);
    Pair failed{.a = tested.pair.a, .b = tested.pair.b, .pkey = tested.pair.pkey};
    for (const auto& [label, scores] : tested.flows) {
        if (scores.first.failed + scores.first.stalled > 0) failed.path.flow_label = label;
    }
    Pairs pairs(repeats, failed);
    for (unsigned i = 0; i < others; ++i) {
        Pair& other = pairs.emplace_back(failed);
        other.kind = TestKind::Burst;
        other.path.flow_label = draw_flow(a, rng);
    }
    // 1024 fits into Ethernet's usual 1500 bytes.
    const unsigned full = std::min(a.address.mtu, port_of(infos, tested.pair.b).address.mtu);
    const unsigned small = full > 1024 ? 1024 : 256;
    for (size_t i = 0; small < full && i < repeats + others; ++i) {
        Pair copy = pairs[i];
        copy.kind = TestKind::Burst;
        copy.path.mtu = small;
        pairs.push_back(copy);
    }
    return pairs;
}

}  // namespace ibcheck::pairtest
