#include "ibcheck/judge/sharing.hpp"

#include <gtest/gtest.h>

namespace ibcheck::judge {
namespace {

// One letter for each of n1 to n9: * is the node that asks, x shows the fault, l showed it lately, . does not, s
// is too slow to tell, and ? does not answer. `leaves` gives their switches.
Poll poll(const std::string& row, const Code& kind = code::port_down, const std::string& leaves = "") {
    Finding fault = kind("");
    fault.port = "a:1";
    Signs own;
    Neighbours neighbours;
    for (size_t i = 0; i < row.size(); ++i) {
        Signs signs{.node = "n" + std::to_string(i + 1),
                    .ports = {{.name = "a:1", .leaf = leaves.substr(std::min(i, leaves.size()), 1)}}};
        if (row[i] == 'x') signs.now = {fault.key()};
        signs.undecided = row[i] == 's';
        if (row[i] == 'l') signs.lately = {fault.key()};
        if (std::isdigit(row[i]) != 0) signs.ports[0].falls = static_cast<uint64_t>(row[i] - '0');
        if (row[i] == '*') {
            own = signs;
            own.ports[0].falls = 3;
            continue;
        }
        neighbours.nearest.push_back(signs.node);
        if (row[i] != '?') neighbours.answers.push_back(signs);
    }
    neighbours.sample = neighbours.nearest;
    return poll_neighbours(fault, own, neighbours, {});
}

TEST(Sharing, TakesTwoAndHalfOfThoseThatAnswer) {
    EXPECT_TRUE(poll("x.x.*.x.l").shared);
    EXPECT_FALSE(poll("x.x.*.x..").shared);
    EXPECT_TRUE(poll("x?x.*.x?.").shared);
    EXPECT_FALSE(poll("x*.").shared);
    EXPECT_TRUE(poll("x*??").shared) << "nobody speaks against it";
}

TEST(Sharing, OrHalfOfItsLeafOrARowOfFour) {
    EXPECT_TRUE(poll("x...*...x", code::port_down, "abbbaabba").shared);
    EXPECT_FALSE(poll("x...*...x", code::port_down, "aaabaabba").shared);
    EXPECT_TRUE(poll(".xxx*....").shared);
    EXPECT_TRUE(poll("...x*xx..").shared);
    EXPECT_FALSE(poll("..xx*....").shared);
}

TEST(Sharing, OfALinkIsInconclusiveWithNoWordFromItsObservedLeaf) {
    EXPECT_TRUE(poll("..*..", code::port_down, "aabaa").inconclusive);
    EXPECT_FALSE(poll("..*..", code::port_slow, "aabaa").inconclusive);
    EXPECT_FALSE(poll("..*..", code::port_down, "abbaa").inconclusive);
}

TEST(Sharing, IsInconclusiveWhereThoseThatAreSlowCouldDecideIt) {
    EXPECT_TRUE(poll(".xss*....").inconclusive);
    EXPECT_TRUE(poll("s.s.*.s.s", code::port_slow).inconclusive);
    EXPECT_FALSE(poll("s...*...s").inconclusive);
    EXPECT_FALSE(poll("????*....").inconclusive) << "nodes that are off would hold up every drain";
    EXPECT_TRUE(poll("xsxs*sx.s").shared);
}

TEST(Sharing, CountsNeighboursOfAnotherKind) {
    Finding fault = code::port_down("");
    fault.port = "a:1";
    Neighbours neighbours{.nearest = {"n8", "n9"}, .sample = {}, .adjacent = {"n1", "n3"}};
    for (const char* node : {"n8", "n9"}) neighbours.answers.push_back({node, {{.name = "a:1"}}});
    for (const char* node : {"n1", "n3"}) neighbours.answers.push_back({node, {{.name = "a:1"}}, {fault.key()}});
    EXPECT_TRUE(poll_neighbours(fault, {"n2", {{.name = "a:1"}}}, neighbours, {}).shared);
}

TEST(Sharing, OfFlapsCoversOnlyAsManyAsTheNeighboursHad) {
    EXPECT_TRUE(poll("22*22", code::link_flap).shared);
    EXPECT_FALSE(poll("11*11", code::link_flap).shared);
}

TEST(Sharing, APortInInitNeedsANeighbourThatIsActive) {
    EXPECT_TRUE(poll("*", code::port_init).shared);
    EXPECT_TRUE(poll("x*", code::port_init).shared);
    EXPECT_FALSE(poll(".*", code::port_init).shared);
}

TEST(Standing, ChangesWithQuietTimeOnlyForAFaultThatStopsTraffic) {
    const auto standings = [](const std::string& row, const Code& kind) {
        const Poll said = poll(row, kind);
        return name_of(standing_of(kind(""), said, false)) + " " + name_of(standing_of(kind(""), said, true));
    };
    EXPECT_EQ(standings("*", code::port_down), "own own");
    EXPECT_EQ(standings("??*?", code::port_slow), "unsure own");
    EXPECT_EQ(standings("xxx*.....", code::port_down), "shared own");
    EXPECT_EQ(standings("lll*lllll", code::port_down), "shared own");
    EXPECT_EQ(standings("xxx*xx...", code::port_down), "shared widespread");
    EXPECT_EQ(standings("xxx*.....", code::stack_mismatch), "shared shared");
}

}  // namespace
}  // namespace ibcheck::judge
