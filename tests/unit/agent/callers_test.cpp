// Callers that are wrong, slow or many.
#include <gmock/gmock.h>

#include "fakes/fake_cluster.hpp"
#include "ibcheck/repair/health.hpp"

namespace ibcheck::agent {
namespace {

using testing::HasSubstr;

class Callers : public testing::Test {
  protected:
    // From n1, to whatever answers at `address`.
    std::string refusal(const std::string& node, const rpc::Request& request, const std::string& address = "",
                        const std::string& key = "") {
        const FakeNetwork stranger(fs::path(cluster.network("n1").path_of("n1", 0)).parent_path(), "other", key);
        node::Machine machine;
        rpc::Dialer dialer(key.empty() ? cluster.network("n1") : stranger);
        rpc::Peers peers(dialer, {machine, cluster.agent("n1").refresh().site, "n1"});
        peers.learn_addresses({{.name = node, .address = address}});
        std::vector<rpc::Call> calls = peers.call({node}, request, rpc::Peers::Presence::Unknown);
        rpc::wait_for(rpc::all_of(calls), Deadline::in(Seconds(60)));
        const Result<Json::Value> answer = calls[0].answer<Json::Value>();
        return answer ? "" : answer.error().message;
    }
    rpc::Channel dial() { return cluster.network("n1").dial("n2", 960); }
    static bool is_dropped(rpc::Channel& channel) {
        for (const Deadline limit = Deadline::in(Seconds(60)); channel.receive_line(limit);) continue;
        return !channel.open();
    }

    FakeCluster cluster{3};
    const rpc::Request status = rpc::Request::of(StatusRequest());
};

TEST_F(Callers, MustHaveTheClustersKey) {
    EXPECT_EQ(refusal("n2", status), "");
    EXPECT_EQ(refusal("n2", status, "", "the key of another cluster"), "it did not accept this node's credential");
}

TEST_F(Callers, AreToldWhenAnAddressLeadsToAnotherNode) {
    EXPECT_EQ(refusal("n2", status, "n3"), "its address leads to the host n3");
}

TEST_F(Callers, OnOtherNodesCanNeitherRunAHookNorNameAFile) {
    const rpc::Request hook{rpc::protocol, "prolog", to_json(HookRequest{cluster.variables("n2")})};
    EXPECT_EQ(refusal("n2", hook), "it knows no such request");
    rpc::Request health = rpc::Request::of(repair::HealthRequest());
    health.config = "/no/such/file";
    EXPECT_EQ(refusal("n2", health), "");
    EXPECT_THAT(cluster.ask("n2", health).error().message, HasSubstr("/no/such/file"));
}

TEST_F(Callers, OfAnotherReleaseOrWithAMalformedRequestAreRefused) {
    EXPECT_THAT(refusal("n2", {rpc::protocol + 1, "status"}), HasSubstr("another release"));
    EXPECT_EQ(refusal("n2", {rpc::protocol, "join", 7}), "a malformed request");
    EXPECT_EQ(refusal("n2", rpc::Request::of(pairtest::Invitation{.purpose = pairtest::Purpose::JobStart})),
              "a malformed request");
}

TEST_F(Callers, WithAnOversizedLineOrNoProofAreDropped) {
    for (const std::string& line : {std::string(rpc::max_unproven_line + 1, 'x'), json_line(to_json(status))}) {
        rpc::Channel channel = dial();
        channel.send_line(line);
        EXPECT_TRUE(is_dropped(channel));
    }
}

TEST_F(Callers, ThatSayNothingAreLimitedInNumberAndTimeAndDelayNoCheck) {
    std::vector<rpc::Channel> idle;
    for (size_t i = 0; i < rpc::Listener::max_unproven / 2; ++i) idle.push_back(dial());
    cluster.hooks("prolog");
    EXPECT_EQ(cluster.records("n2").at(0).exchanges, 2U);
    EXPECT_TRUE(all_in(idle, [](const rpc::Channel& channel) { return channel.open(); }));
    EXPECT_TRUE(is_dropped(idle.back()));
}

TEST_F(Callers, WhoHaveHungUpGetNoCheck) {
    auto ends = std::move(*rpc::channel_pair());
    ends.first.send(rpc::Request{rpc::protocol, "prolog", to_json(HookRequest{cluster.variables("n1")})});
    ends.first.close("given up");
    cluster.agent("n1").serve_local(std::move(ends.second));
    cluster.settle();
    EXPECT_EQ(cluster.codes("n1"), "no record");
}

}  // namespace
}  // namespace ibcheck::agent
