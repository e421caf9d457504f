// A fault that neighbours share is not the node's.
#pragma once

#include "ibcheck/config/settings.hpp"
#include "ibcheck/model/fault.hpp"
#include "ibcheck/model/signs.hpp"

namespace ibcheck::judge {

// How many of the nearest nodes are asked, and how many stand for the whole cluster.
inline constexpr size_t nearest_asked = 8, sample_size = 16;
// A neighbour shares a fault that it showed this long ago.
inline constexpr std::chrono::minutes sharing_time(5);

// One set of neighbours: whether each that answered shows the fault.
using Tally = std::vector<std::pair<std::string, bool>>;

// The fault of `node` is shared if at least two, and at least half, of its leaf or of its nearest show it. So it is if
// the node stands in a row of four that all do, as at the edge of a leaf that nothing has identified.
Poll poll_of(const std::string& node, const Tally& leaf, Tally nearest, const Tally& sample);

// Who was asked, and the answers that came.
struct Neighbours {
    std::vector<std::string> nearest, sample;
    std::vector<std::string> adjacent;  // the nearest of any kind, which may be the only others in its rack
    std::vector<Signs> answers;
};
Poll poll_neighbours(const Finding& fault, const Signs& own, const Neighbours& neighbours,
                     const config::Settings& settings);

// `lasted` says that the node has had the fault for QuietTime.
Standing standing_of(const Finding& fault, const Poll& poll, bool lasted);

}  // namespace ibcheck::judge
