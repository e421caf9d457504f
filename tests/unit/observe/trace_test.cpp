#include "ibcheck/observe/mad/trace.hpp"

#include <gtest/gtest.h>

#include <set>

#include "fakes/fake_fabric.hpp"

namespace ibcheck::mad {
namespace {

// Two levels of 64-port switches, larger than ibsim is run with: 64 leaves with 32 hosts each, and 32 spines. Leaf L
// has the LID 3000 + L, spine S 4000 + S, and host H 1 + H. A leaf's port 33 + S goes to spine S's port 1 + L. The
// asking port is host 0's.
class FatTree : public Agent {
  public:
    struct Node {
        enum { Host, Leaf, Spine } kind;
        int number;
        int entered_by;
    };

    Reply get(const Query& query) override {
        ++sent;
        Node at{Node::Leaf, 0, 1};
        Reply reply{Reply::Kind::Answered};
        if (query.route == Query::Route::Performance) {
            for (int hops = 0; lid_of(at) != static_cast<int>(query.lid); ++hops) {
                if (hops == 4 || !cross(at, route(at, static_cast<int>(query.lid)))) return {};
            }
            return reply;
        }
        for (const uint8_t port : query.path) {
            if (!cross(at, port)) return {};
        }
        const auto put = [&](size_t offset, int value) {
            reply.data.at(offset) = static_cast<uint8_t>(value >> 8);
            reply.data.at(offset + 1) = static_cast<uint8_t>(value);
        };
        if (query.attribute == 0x11) {
            put(2, (at.kind == Node::Host ? 0x100 : 0x200) | 64);
            put(18, lid_of(at));
            reply.data[36] = static_cast<uint8_t>(at.entered_by);
        } else if (query.attribute == 0x15) {
            put(16, lid_of(at));
            reply.data[32] = 4;
        } else if (query.attribute == 0x19) {
            for (int i = 0; i < 64; ++i)
                reply.data.at(static_cast<size_t>(i)) = static_cast<uint8_t>(route(at, query.port * 64 + i));
        }
        return reply;
    }

    std::set<std::pair<int, int>> dead;  // leaf and spine
    int sent = 0;

  private:
    static int lid_of(const Node& node) { return std::array{1, 3000, 4000}.at(node.kind) + node.number; }
    static int route(const Node& at, int lid) {
        if (lid == 0 || (lid > 2048 && lid < 3000) || (lid >= 3064 && lid < 4000) || lid >= 4032) return 255;
        const int leaf = lid >= 3000 ? lid - 3000 : (lid - 1) / 32;
        if (at.kind == Node::Spine) return lid >= 4000 ? 1 : 1 + leaf;
        return leaf != at.number ? 33 + lid % 32 : lid >= 3000 ? 0 : 1 + (lid - 1) % 32;
    }
    bool cross(Node& at, int port) const {
        if (at.kind == Node::Host || port < 1 || port > 64) return false;
        const bool down = at.kind == Node::Spine;
        if (dead.count(down ? std::pair(port - 1, at.number) : std::pair(at.number, port - 33)) > 0) return false;
        at = down        ? Node{Node::Leaf, port - 1, 33 + at.number}
             : port > 32 ? Node{Node::Spine, port - 33, 1 + at.number}
                         : Node{Node::Host, at.number * 32 + port - 1, 1};
        return true;
    }
};

// From host 0 to host 169, which is on leaf 5 and is reached through spine 10.
std::string named(const std::set<std::pair<int, int>>& dead) {
    FatTree fabric;
    fabric.dead = dead;
    std::vector<std::string> cables;
    const auto text = [](const SwitchPort& end) {
        return std::to_string(parse_unsigned(end.guid, 16).value_or(0)) + ":" + std::to_string(end.port);
    };
    for (const BadCable& cable : find_bad_cables(fabric, 1, {.lid = 170, .switch_guid = "0x0000000000000bbd"}, 3005))
        cables.push_back(text(cable.near) + "-" + text(cable.far));
    EXPECT_LE(fabric.sent, 200 + 8 * 64);
    return join(cables, " ");
}

TEST(Trace, NamesAnyUplinkOfItsLeafAtBothEndsWithinItsPackets) {
    EXPECT_EQ(named({}), "");
    for (int spine = 0; spine < 32; ++spine)
        EXPECT_EQ(named({{0, spine}}),
                  "3000:" + std::to_string(33 + spine) + "-" + std::to_string(4000 + spine) + ":1");
}

TEST(Trace, NamesACableOnTheRouteBeyondItsLeafAndNoneOffIt) {
    EXPECT_EQ(named({{5, 10}}), "4010:6-3005:43");
    EXPECT_EQ(named({{5, 11}, {7, 10}}), "");
}

TEST(Trace, StaysWithinItsPacketsWhenEverythingIsDead) {
    std::set<std::pair<int, int>> all;
    for (int spine = 0; spine < 32; ++spine) all.emplace(0, spine);
    EXPECT_EQ(named(all), "3000:43-0:0");
}

// Host 1 is on leaf 100, of 129 ports, whose ports 2 to 65 go to spines 202 to 265. The rest have hosts.
class WideLeaf : public testing::Test {
  protected:
    WideLeaf() {
        fabric.add_switch(100, "leaf", 129);
        fabric.join({100, 1}, {1, 1});
        for (unsigned port = 2; port <= 129; ++port) {
            if (port <= 65) fabric.add_switch(200 + port, "spine", 40);
            fabric.join({100, port}, {200 + port, 1});
        }
    }
    std::string traced() {
        std::vector<std::string> cables;
        for (const BadCable& cable : find_bad_cables(*fabric.agent_of(1), 1, {.lid = 999}, 0))
            cables.push_back(std::to_string(cable.near.port) + (cable.is_only_blind ? " blind" : ""));
        return join(cables, " ");
    }

    FakeFabric fabric;
};

TEST_F(WideLeaf, ErrorsThatComeWithTimeAreFoundOnItsLowestPortAndBehindOlderOnes) {
    for (int port = 3; port <= 65; ++port) fabric.ports.at({100, port}).errors = 1000;
    fabric.ports.at({100, 2}).errors_at_each_read = 5;
    EXPECT_EQ(traced(), "2");
}

TEST_F(WideLeaf, TheSwitchBeyondALossyCableIsGivenItsName) {
    FakeFabric::Port& port = fabric.ports.at({100, 2});
    port.errors_at_each_read = 5;
    port.loses_every = 2;
    for (const unsigned phase : {0U, 1U}) {
        port.crossings = phase;
        EXPECT_EQ(find_bad_cables(*fabric.agent_of(1), 1, {.lid = 999}, 0).at(0).far.name.substr(0, 5), "spine");
    }
}

TEST_F(WideLeaf, NoPacketIsSentAcrossAPortThatIsDown) {
    for (int port = 66; port <= 129; ++port) fabric.ports.at({100, port}).down = true;
    EXPECT_EQ(traced(), "");
    EXPECT_EQ(fabric.lost, 0U);
}

TEST_F(WideLeaf, AFullCounterIsReadIn64BitsOrElseReported) {
    FakeFabric::Port& port = fabric.ports.at({100, 65});
    port.errors = 70000;
    port.errors_at_each_read = 5;
    EXPECT_EQ(traced(), "65 blind");
    port.loses_every = 3;
    EXPECT_EQ(traced(), "65");
    port.loses_every = 0;
    fabric.devices[100].wide = true;
    EXPECT_EQ(traced(), "65");
}

}  // namespace
}  // namespace ibcheck::mad
