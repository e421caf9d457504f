#include <map>

#include "ibcheck/observe/verbs/endpoint.hpp"

namespace ibcheck::verbs {

std::optional<ActiveLink> active_link(const ibv_port_attr& attributes) {
    // By the codes of active_width and active_speed, with the rate of one lane as sysfs gives it.
    static const std::map<unsigned, int> widths{{1, 1}, {2, 4}, {4, 8}, {8, 12}, {16, 2}};
    static const std::map<unsigned, std::pair<const char*, double>> speeds{
        {1, {"SDR", 2.5}}, {2, {"DDR", 5}},   {4, {"QDR", 10}},  {8, {"FDR10", 10}},
        {16, {"FDR", 14}}, {32, {"EDR", 25}}, {64, {"HDR", 50}}, {128, {"NDR", 100}}};
    constexpr unsigned ndr = 128, supports_ndr = 1U << 10U, supports_xdr = 1U << 12U;

    if (attributes.state != IBV_PORT_ACTIVE || attributes.link_layer != IBV_LINK_LAYER_INFINIBAND) return std::nullopt;
    const auto width = widths.find(attributes.active_width);
    const auto speed = speeds.find(attributes.active_speed);
    if (width == widths.end() || speed == speeds.end()) return std::nullopt;
    // The field has eight bits, so the kernel reports all that is faster than NDR as NDR.
    const bool ndr_is_the_most = (attributes.port_cap_flags2 & (supports_ndr | supports_xdr)) == supports_ndr;
    if (speed->first == ndr && !ndr_is_the_most) return std::nullopt;
    const auto& [name, lane_gbps] = speed->second;
    return ActiveLink{.rate = Rate{lane_gbps * width->second, width->second, name},
                      .lid = attributes.lid,
                      .sm_lid = attributes.sm_lid,
                      .cap_mask = attributes.port_cap_flags};
}

}  // namespace ibcheck::verbs
