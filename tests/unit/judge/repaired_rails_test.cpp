#include "ibcheck/judge/repaired_rails.hpp"

#include <gtest/gtest.h>

#include <set>

namespace ibcheck::judge {
namespace {

// Each node is a word with a letter for the leaf of each of its ports. Gives what the first is told to do.
std::string advice_for(const std::string& own, const std::string& others) {
    std::vector<Port> ports;
    for (const char leaf : own) {
        Port port{.checked = true};
        port.adapter.name = "hca" + std::to_string(ports.size());
        port.neighbour = Neighbour{.guid = {leaf}, .is_switch = true};
        ports.push_back(port);
    }
    std::vector<Signs> neighbours;
    for (const std::string& leaves : split(others, " ")) {
        Signs signs{.node = "n" + std::to_string(neighbours.size())};
        for (const char leaf : leaves)
            signs.ports.push_back({.name = "hca" + std::to_string(signs.ports.size()) + ":1", .leaf = {leaf}});
        neighbours.push_back(signs);
    }
    std::set<std::string> advice;
    for (const Finding& finding : judge_repaired_rails(ports, neighbours)) advice.insert(finding.action);
    return join({advice.begin(), advice.end()}, "; ");
}

TEST(RepairedRails, SaysWhichCablesToSwapOrMove) {
    EXPECT_EQ(advice_for("abc", "abc abc abc"), "");
    EXPECT_EQ(advice_for("cba", "abc abc abc"), "swap the cables of hca0:1 and hca2:1");
    EXPECT_EQ(advice_for("aac", "abc abc abc"), "move the cable of hca1:1 to a leaf of its own rail");
}

TEST(RepairedRails, OneCrossedNeighbourAmongManyNeitherHidesNorBlames) {
    const std::string others = "ba ab ab ab ab ab ab ab ab ab ab";
    EXPECT_EQ(advice_for("ab", others), "");
    EXPECT_EQ(advice_for("ba", others), "swap the cables of hca0:1 and hca1:1");
}

TEST(RepairedRails, ANewSwitchOrAnotherRackIsNoWrongRail) {
    EXPECT_EQ(advice_for("xb", "ab ab ab"), "");
    EXPECT_EQ(advice_for("xy", "ab ab ab"), "");
    EXPECT_EQ(advice_for("cd", "ab ab ab cd cd cd"), "");
}

TEST(RepairedRails, NeedsThreeLikeNeighboursOnAFabricOfRails) {
    EXPECT_EQ(advice_for("ba", "ab ab"), "");
    EXPECT_EQ(advice_for("ba", "abc abc abc"), "");
    EXPECT_EQ(advice_for("aa", "aa aa aa aa"), "");
    EXPECT_EQ(advice_for("ba", "ab ab ab cd dc cd dc"), "");
}

}  // namespace
}  // namespace ibcheck::judge
