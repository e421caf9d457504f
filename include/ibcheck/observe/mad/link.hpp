// Widths and speeds, from PortInfo's bit masks.
#pragma once

#include "ibcheck/model/port.hpp"
#include "ibcheck/observe/mad/agent.hpp"

namespace ibcheck::mad {

struct Masks {
    unsigned supported = 0, enabled = 0, active = 0;
};

// One end of a link.
struct LinkEnd {
    Masks width, speed, extended, fdr10;
    bool runs_xdr = false;  // the other masks then say nothing of the speed

    // `capabilities` is the PortInfo that has the capability mask: that of port 0, on a switch.
    static LinkEnd from(const Reply& port_info, const Reply& capabilities);
    void add_fdr10(const Reply& extended_port_info);
    // PortInfo shows FDR10 as QDR.
    bool may_run_fdr10() const { return extended.active == 0 && speed.active == 4; }
};

// The rate at which the link runs, by this end alone.
std::optional<Rate> running_rate(const LinkEnd& end);

// Fills in `best`, `supported` and `running`.
void rate_link(const LinkEnd& host, const LinkEnd& far, Neighbour& neighbour);

}  // namespace ibcheck::mad
