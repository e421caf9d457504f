#pragma once

#include "ibcheck/judge/proofs.hpp"

namespace ibcheck::judge {

// The convictions that are complete, and which pairs are broken or flaky. It is a pure function of all the results.
Findings judge_pairs(const NodeInfos& infos, const PairResults& results, const Convictions& convictions);

// Whether round one had a failure that could stop a job or convict a port.
bool is_worth_confirming(const NodeInfos& infos, const PairResults& results);

// pair.untested for each of this member's ports that had no partner, with the reason.
Findings judge_untested(const NodeInfos& infos, const PairResults& results, size_t member);

// Puts a finding on a member's port, or on a pair, and lowers it if that is not proven.
Finding about(const NodeInfo& info, const PortInfo& port, Finding finding);
Finding about(const NodeInfos& infos, PortRef port, PortRef peer, Finding finding);
// n2 mlx5_0:1
std::string label_of(const NodeInfos& infos, PortRef port);

}  // namespace ibcheck::judge
