// An idle node measures its line rates with two idle partners on each port's leaf. Only its own figures count, and
// its partners store nothing.
#pragma once

#include "ibcheck/judge/slow_ports.hpp"
#include "ibcheck/pairtest/rounds.hpp"
#include "ibcheck/rpc/peers.hpp"

namespace ibcheck::pairtest {

// For each port of the first member, by its number, that has had two partners. One that looks slow has been measured
// twice more, alone, and has looked slow each time.
std::map<size_t, judge::RateComparison> compare_own_ports(Group& group, const PastRates& past);

// Does nothing unless the node's turn is due. A try that a job or a busy neighbour spoils leaves no trace.
void look_for_slow_ports(const node::CheckContext& context, rpc::Dialer& dialer);

}  // namespace ibcheck::pairtest
