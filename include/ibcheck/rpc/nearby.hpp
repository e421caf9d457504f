// The cluster's other nodes, in the order in which one node should ask them.
#pragma once

#include "ibcheck/node/context.hpp"

namespace ibcheck::rpc {

class Nearby {
  public:
    using Names = std::vector<std::string>;

    // `cluster` is in the natural order of its names. Nodes that are numbered close together usually share a switch.
    Nearby(const std::vector<slurm::NodeStatus>& cluster, const std::string& node);

    // The nearest first.
    const Names& all() const { return all_; }
    // Those that are like the node in slurm.conf, or any if there are fewer than two of those.
    Names nearest_alike(size_t most) const;
    // Of the same nodes, spread over the whole cluster.
    Names sample(size_t most) const;

  private:
    Names all_, alike_;
};

// The nodes that Switch= or Slurm's topology puts on this switch.
std::vector<std::string> declared_on(const node::CheckContext& context, const std::string& leaf);

// Adds the first `most` of `more`, without repeats.
void add_names(std::vector<std::string>& names, const std::vector<std::string>& more, size_t most);

}  // namespace ibcheck::rpc
