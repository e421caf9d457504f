#pragma once

#include "ibcheck/model/pair_results.hpp"

namespace ibcheck {

// The verdict table: a pure function of all results.
Findings judge_pairs(const Profiles& profiles, const Tally& tally);

// Puts a finding on a member's port, or on a pair.
Finding about(const Profile& profile, const Terminal& port, Finding finding);
Finding about(const Profiles& profiles, PortRef port, PortRef peer, Finding finding);
// n2 mlx5_0:1
std::string label_of(const Profiles& profiles, PortRef port);

}  // namespace ibcheck
