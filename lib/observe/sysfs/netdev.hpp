#pragma once

#include "ibcheck/observe/sysfs/observe.hpp"

namespace ibcheck::sysfs {

// The port's folder, with a slash at its end.
std::string home_of(const Port& port);

// A RoCE port's interface.
std::string netdev_of(const Tree& tree, const Port& port);
// The physical interfaces below it: itself, or a bond's.
std::vector<Leg> read_legs(const Tree& tree, const Port& port);
// Of a RoCE port's GID table, the entries that come from an IP address. Reading it needs no firmware.
std::optional<std::vector<std::string>> read_addresses(const Tree& tree, const Port& port);
std::map<std::string, bool> read_ipoib(const Tree& tree, const Port& port);

}  // namespace ibcheck::sysfs
