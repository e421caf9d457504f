#include "ibcheck/observe/mad/link.hpp"

#include "ibcheck/observe/mad/field.hpp"

namespace ibcheck::mad {
namespace {

constexpr unsigned extended_speeds_capability = 0x4000;
constexpr unsigned extended_speeds_off = 30;

struct Speed {
    Masks LinkEnd::*masks;
    unsigned bit;
    const char* name;
    double lane_gbps;
};

// Both from the best down. The widths' bits are not in that order.
constexpr std::array<Speed, 8> speeds{{
    {&LinkEnd::extended, 8, "NDR", 100},
    {&LinkEnd::extended, 4, "HDR", 50},
    {&LinkEnd::extended, 2, "EDR", 25},
    {&LinkEnd::extended, 1, "FDR", 14},
    {&LinkEnd::fdr10, 1, "FDR10", 10},
    {&LinkEnd::speed, 4, "QDR", 10},
    {&LinkEnd::speed, 2, "DDR", 5},
    {&LinkEnd::speed, 1, "SDR", 2.5},
}};
constexpr std::array<std::pair<unsigned, int>, 5> widths{{{8, 12}, {4, 8}, {2, 4}, {16, 2}, {1, 1}}};

// The best rate among the bits that `pick` takes from both ends.
template <class Pick>
std::optional<Rate> best_of(const LinkEnd& host, const LinkEnd& far, Pick pick) {
    for (const auto& [width_bit, lanes] : widths) {
        if ((pick(host.width, far.width) & width_bit) == 0) continue;
        for (const Speed& speed : speeds) {
            if ((pick(host.*speed.masks, far.*speed.masks) & speed.bit) != 0)
                return Rate{lanes * speed.lane_gbps, lanes, speed.name};
        }
    }
    return std::nullopt;
}

Masks masks_of(const Reply& reply, MAD_FIELDS supported, MAD_FIELDS enabled, MAD_FIELDS active) {
    return {field(reply, supported), field(reply, enabled), field(reply, active)};
}

}  // namespace

LinkEnd LinkEnd::from(const Reply& port_info, const Reply& capabilities) {
    LinkEnd end;
    // LinkSpeedExtActive2 is bits 449 and 450, which were reserved before.
    end.runs_xdr = (port_info.data[56] >> 5U & 3U) != 0;
    end.width =
        masks_of(port_info, IB_PORT_LINK_WIDTH_SUPPORTED_F, IB_PORT_LINK_WIDTH_ENABLED_F, IB_PORT_LINK_WIDTH_ACTIVE_F);
    end.speed =
        masks_of(port_info, IB_PORT_LINK_SPEED_SUPPORTED_F, IB_PORT_LINK_SPEED_ENABLED_F, IB_PORT_LINK_SPEED_ACTIVE_F);
    if ((field(capabilities, IB_PORT_CAPMASK_F) & extended_speeds_capability) != 0) {
        end.extended = masks_of(port_info, IB_PORT_LINK_SPEED_EXT_SUPPORTED_F, IB_PORT_LINK_SPEED_EXT_ENABLED_F,
                                IB_PORT_LINK_SPEED_EXT_ACTIVE_F);
        if (end.extended.enabled == extended_speeds_off) end.extended.enabled = 0;
    }
    return end;
}

void LinkEnd::add_fdr10(const Reply& extended_port_info) {
    fdr10 = masks_of(extended_port_info, IB_MLNX_EXT_PORT_LINK_SPEED_SUPPORTED_F, IB_MLNX_EXT_PORT_LINK_SPEED_ENABLED_F,
                     IB_MLNX_EXT_PORT_LINK_SPEED_ACTIVE_F);
}

std::optional<Rate> running_rate(const LinkEnd& end) {
    if (!end.runs_xdr) return best_of(end, end, [](const Masks& own, const Masks&) { return own.active; });
    for (const auto& [bit, lanes] : widths) {
        if ((end.width.active & bit) != 0) return Rate{lanes * 200.0, lanes, "XDR"};
    }
    return std::nullopt;
}

void rate_link(const LinkEnd& host, const LinkEnd& far, Neighbour& neighbour) {
    neighbour.supported = best_of(host, far, [](const Masks& a, const Masks& b) { return a.supported & b.supported; });
    neighbour.best = best_of(
        host, far, [](const Masks& a, const Masks& b) { return a.supported & a.enabled & b.supported & b.enabled; });
    // If the two ends report different rates, the higher is taken, so that no link is called slow by mistake.
    neighbour.running = best_of(host, far, [](const Masks& a, const Masks& b) { return a.active | b.active; });
}

}  // namespace ibcheck::mad
