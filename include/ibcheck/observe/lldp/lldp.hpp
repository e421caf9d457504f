// The switch of a RoCE port, from lldpd's table. A switch sends LLDP only every 30 s, so no check can listen itself.
#pragma once

#include "ibcheck/model/state.hpp"
#include "ibcheck/observe/sysfs/tree.hpp"

namespace ibcheck::lldp {

// By interface. One whose neighbour is not a switch, or that has several, has no value. A silent one is absent.
using Table = std::map<std::string, std::optional<KnownSwitch>>;

// Whether this process could ask lldpd, or a capture has its answer. This starts no program.
bool can_read(const sysfs::Tree& tree);
// Runs lldpctl. Whatever goes wrong, the table is empty.
Table read_table(const sysfs::Tree& tree, Deadline deadline);

// Takes in the table, which may be empty. A switch that it does not list stays, but is doubted once its link has come
// up anew, and then soon forgotten.
KnownSwitches updated(KnownSwitches known, const Table& table, const sysfs::Tree& tree, WallTime now);
// Gives each RoCE port its neighbour, if the switches of all its legs are known.
void recall(std::vector<Port>& ports, const KnownSwitches& known);

}  // namespace ibcheck::lldp
