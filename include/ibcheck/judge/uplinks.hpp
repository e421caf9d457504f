// What the readings of a leaf show of its uplinks, and whose turn it is to read.
#pragma once

#include "ibcheck/config/settings.hpp"
#include "ibcheck/model/uplinks.hpp"

namespace ibcheck::judge {

// A leaf is read at every third health check, and at least every quarter of an hour.
bool is_reading_overdue(const LeafStamp& last, const config::Settings& settings, WallTime now);
// Whether the node should set out to read this leaf. Any but its watcher does so only when a reading is overdue.
bool is_leaf_due(const LeafNote& note, const std::string& node, const config::Settings& settings, WallTime now);

struct UplinkFinding {
    Finding finding;
    // The same on every node that may name this cable, or the switch that has failed.
    std::string topic;
};

// Takes a reading into what is known of the leaf, and names the faults that are new. A link must be dead or narrow at
// two readings in a row, and for QuietTime or ten minutes, whichever is less, so that a switch can reboot in between.
std::vector<UplinkFinding> judge_uplinks(KnownLeaf& leaf, const LeafReading& reading, const config::Settings& settings,
                                         WallTime now);

std::vector<BadUplink> bad_uplinks(const KnownLeaf& leaf);
// Those of a node's leaves that had a bad uplink when they were read lately.
std::vector<ShortLeaf> short_leaves(const std::map<std::string, LeafNote>& notes, const config::Settings& settings,
                                    WallTime now);

}  // namespace ibcheck::judge
