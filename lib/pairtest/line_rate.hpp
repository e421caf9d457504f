#pragma once

#include "ibcheck/judge/line_rates.hpp"
#include "ibcheck/pairtest/rounds.hpp"

namespace ibcheck::pairtest {

// How long each stream lasts: of a port in a sweep or a repair, of a port before a job, and of each pair in a sweep.
inline constexpr Seconds long_stream{0.5}, short_stream{0.05}, pair_stream{0.02};

// Each port streams to and from two neighbours, with all rails at once, as far as the group's time allows.
judge::LineRates measure_line_rates(Group& group, Pools pools, Seconds span);

}  // namespace ibcheck::pairtest
