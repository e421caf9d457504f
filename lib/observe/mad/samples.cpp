#include "samples.hpp"

#include "ibcheck/model/counters.hpp"
#include "ibcheck/observe/mad/field.hpp"

namespace ibcheck::mad {
namespace {

struct Layout {
    std::string_view name;
    MAD_FIELDS narrow, wide;
};

constexpr std::array<Layout, 9> layouts{{
    {flap_counter, IB_PC_LINK_DOWNED_F, IB_PC_EXT_LINK_DOWNED_F},
    {"local_link_integrity_errors", IB_PC_ERR_LOCALINTEG_F, IB_PC_EXT_ERR_LOCALINTEG_F},
    {"symbol_error", IB_PC_ERR_SYM_F, IB_PC_EXT_ERR_SYM_F},
    {"link_error_recovery", IB_PC_LINK_RECOVERS_F, IB_PC_EXT_LINK_RECOVERS_F},
    {"port_rcv_errors", IB_PC_ERR_RCV_F, IB_PC_EXT_ERR_RCV_F},
    {"excessive_buffer_overrun_errors", IB_PC_ERR_EXCESS_OVR_F, IB_PC_EXT_ERR_EXCESS_OVR_F},
    {"port_xmit_discards", IB_PC_XMT_DISCARDS_F, IB_PC_EXT_XMT_DISCARDS_F},
    {"port_rcv_remote_physical_errors", IB_PC_ERR_PHYSRCV_F, IB_PC_EXT_ERR_PHYSRCV_F},
    {traffic_counter, IB_PC_XMT_PKTS_F, IB_PC_EXT_XMT_PKTS_F},
}};

}  // namespace

// CapabilityMask2 is the upper 27 bits of ClassPortInfo's second word, and this is its bit 1.
bool advertises_wide_errors(const Reply& class_port_info) {
    return (class_port_info.data[7] >> 5U & 2U) != 0;
}

Counts read_counts(const Reply& reply, bool wide) {
    Counts counts;
    for (const Layout& layout : layouts)
        counts[std::string(layout.name)] = wide ? wide_field(reply, layout.wide) : field(reply, layout.narrow);
    return counts;
}

}  // namespace ibcheck::mad
