// What a RoCE port's interfaces say, through ethtool and DCB.
#pragma once

#include "ibcheck/observe/sysfs/observe.hpp"

struct nlmsghdr;

namespace ibcheck::sysfs {

// The questions of ethtool's netlink interface, by their numbers, and the names that are given to their answers.
enum class EthtoolQuery : uint8_t { LinkState = 6, Fec = 29 };
inline constexpr const char* netlink_falls = "ext_down_count";
inline constexpr const char* netlink_bad_blocks = "uncorrectable_blocks";

// A count that the driver does not keep is absent.
Result<Counts> ask_ethtool(const std::string& interface, EthtoolQuery query);
Counts counts_in(const nlmsghdr* answer, EthtoolQuery query);

Result<DcbSetup> ask_dcb(const std::string& interface);
DcbSetup dcb_in(const nlmsghdr* answer);

// The leg's name where the port is a bond, and else empty.
std::string name_in_bond(const Tree& tree, const Port& port, const Leg& leg);
// The flaps, errors and congestion of each leg.
std::vector<Sample> read_leg_samples(const Tree& tree, const Port& port);
RoceSetup read_roce_setup(const Tree& tree, const Port& port);

}  // namespace ibcheck::sysfs
