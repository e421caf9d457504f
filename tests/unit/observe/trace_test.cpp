#include "ibcheck/observe/mad/trace.hpp"

#include <gtest/gtest.h>

#include <set>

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
    EXPECT_LE(fabric.sent, max_trace_packets);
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

}  // namespace
}  // namespace ibcheck::mad
