#pragma once

#include <functional>

#include "ibcheck/group/authenticator.hpp"
#include "ibcheck/model/sweep.hpp"
#include "ibcheck/pairtest/rounds.hpp"

namespace ibcheck {

struct CheckContext;

// A leader holds a descriptor for each.
inline constexpr size_t max_sweep_nodes = 400;

// Told after each round.
using Progress = std::function<void(size_t round, size_t rounds, size_t failed_pairs)>;

// Every pair of each pool, in rounds in which no port stands twice, and then the prolog's round two for what failed.
Sweep sweep_group(Group& group, const Progress& progress);

struct SweepPart {
    std::optional<Sweep> whole;  // only on the node that led
    Findings own;
};

// This node's part in a sweep, which must be started on all of `nodes` at about the same time. It acts on nothing.
SweepPart run_sweep(const CheckContext& context, const std::vector<std::string>& nodes,
                    std::shared_ptr<const Authenticator> authenticator,
                    const std::function<std::string(const std::string&)>& address_of, const Progress& progress);

}  // namespace ibcheck
