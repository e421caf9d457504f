#include "ibcheck/judge/switches.hpp"

#include <gtest/gtest.h>

#include "fakes/scripted_group.hpp"

namespace ibcheck::judge {
namespace {

// Each port's switch, from the measured and the declared ones, where '-' is none.
std::string placed(const std::string& measured, const std::string& declared) {
    Scripted group(measured);
    for (size_t i = 0; i < measured.size(); ++i) {
        PortInfo& port = group.members[i].ports[0];
        if (measured[i] == '-') port.leaf = "";
        if (declared[i] != '-') port.declared_leaf = declared[i];
    }
    std::string leaves;
    for (const NodeInfo& info : place_on_switches(group.members))
        leaves += info.ports[0].leaf.empty() ? '-' : info.ports[0].leaf.back();
    return leaves;
}

TEST(Switches, WhatIsMeasuredBeatsWhatIsDeclared) {
    EXPECT_EQ(placed("ab", "xx"), "ab");
    EXPECT_EQ(placed("---", "xy-"), "xy-");
    EXPECT_EQ(placed("a--", "xxy"), "axy");
    EXPECT_EQ(placed("aa--", "xxxy"), "aaay");
    EXPECT_EQ(placed("ab-", "xxx"), "ab-") << "x is shown to be two switches";
}

}  // namespace
}  // namespace ibcheck::judge
