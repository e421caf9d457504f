#include "ibcheck/pairtest/roster.hpp"

#include <gtest/gtest.h>

#include <set>

namespace ibcheck::pairtest {
namespace {

TEST(Groups, HoldEveryNodeOnceAndNeverMoreThan128) {
    for (const size_t size : {1U, 2U, 128U, 129U, 255U, 257U, 1000U, 4096U}) {
        std::vector<std::string> nodes;
        for (size_t i = 0; i < size; ++i) nodes.push_back(std::to_string(i));
        std::multiset<std::string> seen;
        for (const std::vector<std::string>& group : deal_into_groups(nodes)) {
            EXPECT_TRUE(group.size() <= 128 && group.size() >= std::min<size_t>(size, 64)) << size;
            seen.insert(group.begin(), group.end());
        }
        EXPECT_EQ(std::set(seen.begin(), seen.end()).size(), size);
        EXPECT_EQ(seen.size(), size);
    }
}

TEST(Roster, PutsTheNodesThatAreTestedInPairsFirst) {
    const config::Config config = *config::Config::parse("NodeName=n1 Level=off\nNodeName=n4 Level=local", "test");
    const Roster roster = Roster::of({.node = "n2", .nodes = "n[1-5]"}, config, config.resolve("n2"));
    EXPECT_EQ(join(roster.group_of("n1"), " "), "n2 n3 n5 n4 n1");
    EXPECT_EQ(join(roster.paired_in(roster.group_of("n1")), " "), "n2 n3 n5");
    EXPECT_TRUE(Roster::of({.node = "n1", .nodes = "n1"}, config, config.resolve("n1")).groups.empty());
}

}  // namespace
}  // namespace ibcheck::pairtest
