#include "group/leader.hpp"

#include <gtest/gtest.h>

#include <future>

namespace ibcheck::group {
namespace {

const Seconds long_time{60};

// A leader and three members, n0 to n2, on socket pairs. n3 never joined.
class Leading : public testing::Test {
  protected:
    Leading() {
        std::vector<Member> members;
        for (const char* node : {"n0", "n1", "n2"}) {
            auto ends = std::move(*socket_pair());
            Channel own(std::move(ends.first));
            // n2 is of a release that lists no capabilities.
            own.trust(members.size() < 2 ? capabilities : std::vector<std::string>());
            members.push_back({std::move(own), {.node = node}});
            far.emplace_back(std::move(ends.second)).trust();
        }
        leader.emplace(params, std::move(members));
    }
    std::future<std::optional<MemberResult>> follow(size_t member, const MemberRole& role) {
        return std::async(std::launch::async,
                          [this, member, role] { return follow_leader(far[member], role, Deadline::in(long_time)); });
    }
    std::vector<std::string> absences() const {
        std::vector<std::string> lines;
        for (const Finding& finding : leader->absences()) lines.push_back(finding.observed);
        return lines;
    }
    static Json::Value work(int number) {
        Json::Value json;
        json["number"] = number;
        return json;
    }

    const MemberRole doubling{
        [](const Json::Value& json, Deadline) { return std::optional(work(2 * json["number"].asInt())); }};
    GroupParams params{.nodes = {"n0", "n1", "n2", "n3"},
                       .self = "n0",
                       .start = Deadline::in(Seconds(0)),
                       .window = long_time,
                       .step_limit = long_time,
                       .last_round = Deadline::in(long_time),
                       .end = Deadline::in(long_time)};
    std::vector<Channel> far;
    std::optional<Leader> leader;
};

TEST_F(Leading, EachMemberGetsItsOwnWorkAndItsOwnResult) {
    std::array followers{follow(0, doubling), follow(1, doubling), follow(2, doubling)};
    EXPECT_EQ(leader->ask({{0, work(1)}, {2, work(5)}}), (Members::ByMember{{0, work(2)}, {2, work(10)}}));
    leader->release({{.exchanges = 7}, {.exchanges = 8}, {.exchanges = 9}});
    for (unsigned member = 0; member < 3; ++member) EXPECT_EQ(followers[member].get()->exchanges, 7 + member);
    EXPECT_EQ(absences(), std::vector<std::string>{"n3 did not join in time"});
}

TEST_F(Leading, AMemberThatLeavesIsNamedAndTheRestGoOn) {
    far[1].close("gone");
    auto follower = follow(2, doubling);
    EXPECT_EQ(leader->ask({{1, work(1)}, {2, work(2)}}), (Members::ByMember{{2, work(4)}}));
    EXPECT_FALSE(leader->present(1));
    EXPECT_TRUE(starts_with(absences().at(1), "n1 left in mid-round"));
    leader->release({{}, {}, {}});
    EXPECT_TRUE(follower.get());
}

TEST_F(Leading, AMemberThatIsSilentIsDropped) {
    params.step_limit = Seconds(0);
    EXPECT_TRUE(leader->ask({{1, work(1)}}).empty());
    EXPECT_EQ(absences().at(1), "n1 left in mid-round: it stopped answering");
    EXPECT_TRUE(leader->present(2));
}

TEST_F(Leading, OnlyAMemberThatListsTheCapabilityIsToldToStore) {
    std::array<std::atomic<unsigned>, 3> stored{};
    const auto storing = [&](size_t member) {
        return follow(member, {doubling.work,
                               [&stored, member](const MemberResult& draft) { stored[member] = draft.exchanges; }});
    };
    std::array followers{storing(1), storing(2)};
    leader->have_stored({{1, {.exchanges = 4}}, {2, {.exchanges = 4}}});
    EXPECT_EQ(stored[1], 4U) << "the leader must not act before this";
    leader->release({{}, {}, {}});
    for (auto& follower : followers) EXPECT_TRUE(follower.get());
    EXPECT_EQ(stored[2], 0U);
}

TEST_F(Leading, NoWaitBeginsThatLeavesNoTimeForARound) {
    EXPECT_TRUE(leader->wait_until(Seconds(0)));
    EXPECT_FALSE(leader->wait_until(long_time - Seconds(2)));
}

TEST_F(Leading, AMemberHasNoResultIfItsLeaderLeaves) {
    auto follower = follow(1, doubling);
    leader.reset();
    EXPECT_FALSE(follower.get());
    EXPECT_FALSE(far[1].open());
}

TEST_F(Leading, AMemberLeavesRatherThanDoWorkThatItCannotRead) {
    auto follower = follow(1, {[](const Json::Value&, Deadline) { return std::nullopt; }});
    EXPECT_TRUE(leader->ask({{1, work(1)}}).empty());
    EXPECT_FALSE(follower.get());
    EXPECT_EQ(far[1].why_closed(), "a malformed order");
}

}  // namespace
}  // namespace ibcheck::group
