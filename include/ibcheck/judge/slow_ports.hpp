// The rules for the line rates that idle nodes measure.
#pragma once

#include "ibcheck/judge/line_rates.hpp"
#include "ibcheck/model/past_rates.hpp"

namespace ibcheck::judge {

bool is_turn_due(const PastRates& past, Seconds interval, WallTime now);

// Whether a port that has sent and received so many bytes in that time is in use.
bool is_carrying_traffic(const Port& port, uint64_t bytes, Seconds span);

// The site uses it for RDMA, and its leaf is known.
bool can_be_measured(const PortInfo& port);
// Both can, they are on one leaf, and they should be equally fast.
bool are_comparable(const PortInfo& a, const PortInfo& b);

// Against both its peers and its own past. A port with no past is never slow.
bool looks_slow(const PastRates& past, const PortInfo& port, const RateComparison& measured);

struct RateNews {
    std::optional<Finding> slow;  // only when the port is first named
    bool is_mended = false;
};
// Adds one occasion to the port's past.
RateNews note_line_rate(PastRates& past, const PortInfo& port, const RateComparison& measured);

}  // namespace ibcheck::judge
