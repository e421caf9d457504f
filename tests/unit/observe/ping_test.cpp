#include "ibcheck/observe/mad/ping.hpp"

#include <gtest/gtest.h>
#include <functional>

namespace ibcheck::mad {
namespace {

using Route = Query::Route;

struct Answering : Agent {
    explicit Answering(std::function<Reply::Kind(const Query&)> how) : kind(std::move(how)) {}
    Reply get(const Query& query) override {
        Reply reply{kind(query)};
        reply.data[19] = 7;  // the end of a NodeInfo's GUID, and in a table's first block the route to LID 19
        return reply;
    }
    std::function<Reply::Kind(const Query&)> kind;
};

Answering only(const std::vector<Route>& routes, Reply::Kind otherwise = Reply::Kind::Unanswered) {
    return Answering([=](const Query& query) {
        return std::count(routes.begin(), routes.end(), query.route) > 0 ? Reply::Kind::Answered : otherwise;
    });
}

TEST(Ping, APortIsCutOffOnlyIfNothingCrossesItsCableAndItsOwnAgentWorks) {
    const auto cut_off = [](Answering agent) { return is_cut_off(agent, {}, 100); };
    EXPECT_TRUE(cut_off(only({Route::Own})));
    EXPECT_FALSE(cut_off(only({})));
    EXPECT_FALSE(cut_off(only({Route::Own, Route::OneHop})));
    EXPECT_FALSE(cut_off(only({Route::Own, Route::Performance})));
    EXPECT_FALSE(cut_off(only({Route::Own}, Reply::Kind::Refused)));
}

TEST(Ping, TheSwitchThatAnswersMustBeTheRememberedOne) {
    Answering agent = only({Route::Performance, Route::Lid});
    EXPECT_TRUE(leaf_answers(agent, 100, "0x0000000000000007"));
    EXPECT_FALSE(leaf_answers(agent, 100, "0x0000000000000008"));
    agent = only({Route::Lid});
    EXPECT_FALSE(leaf_answers(agent, 100, "0x0000000000000007"));
}

TEST(Ping, OnlyTheSwitchsOwnTableShowsAMissingRoute) {
    Answering agent = only({Route::OneHop});
    EXPECT_FALSE(is_misrouted(agent, {.port = 7}, 19));
    EXPECT_TRUE(is_misrouted(agent, {.port = 7}, 20));
    agent = only({});
    EXPECT_FALSE(is_misrouted(agent, {.port = 7}, 20));
}

}  // namespace
}  // namespace ibcheck::mad
