// A job that arrives while one of its node's ports streams.
#include <gmock/gmock.h>

#include "fakes/fake_cluster.hpp"
#include "ibcheck/pairtest/group_check.hpp"
#include "ibcheck/pairtest/live_group.hpp"

namespace ibcheck::agent {
namespace {

// Longer than any check, so that a job which waited for it could not pass.
constexpr Seconds endless_stream{100};

// Has n1 stream to n2, as a driver on n3 would.
class StreamDriver : public pairtest::GroupCheck {
  public:
    StreamDriver(rpc::Peers& peers, pairtest::Purpose purpose)
        : GroupCheck(peers, {.purpose = purpose, .driver = "n3"},
                     pairtest::Schedule::of(peers.context().anew(4 * endless_stream))) {}

    // Returns once the order to stream is being given.
    std::future<ExchangeResult> start() {
        invite({"n1", "n2"});
        std::future<ExchangeResult> result = std::async(std::launch::async, [this] {
            if (infos().size() < 2) {
                running_.set_value();
                return ExchangeResult{ExchangeStatus::Software, absences().at(0).observed};
            }
            const Pair pair{
                .a = {0, 0}, .b = {1, 0}, .pkey = 0x7fff, .kind = TestKind::Measure, .stream = endless_stream};
            const Round round = pairtest::LiveGroup(*this).exchange({pair}, left());
            release();
            return round.results.at(0);
        });
        running_.get_future().wait();
        return result;
    }

    ByMember ask(const ByMember& work, Seconds limit) override {
        if (work.begin()->second["step"] == "run") running_.set_value();
        return GroupCheck::ask(work, limit);
    }

  private:
    std::promise<void> running_;
};

class JobInMidStream : public testing::Test {
  protected:
    JobInMidStream() {
        for (const std::string& node : cluster.names) cluster.set_port(node, "counters/port_xmit_data", "0");
    }

    void expect_clean_start(const std::string& nodes) {
        EXPECT_EQ(cluster.hooks("prolog", {{"SLURM_JOB_NODELIST", nodes}}, nodes), "");
        const std::vector<std::string> names = HostList::parse(nodes)->expand();
        for (const std::string& node : names) {
            EXPECT_EQ(cluster.codes(node), "") << node;
            EXPECT_GT(cluster.records(node).at(0).exchanges, 0U) << node;
        }
    }

    FakeCluster cluster{3};
    rpc::Dialer dialer{cluster.network("n3")};
    rpc::Peers peers{dialer, cluster.agent("n3").refresh()};
};

TEST_F(JobInMidStream, DoesNotWaitForTheLoadOfARepair) {
    StreamDriver driver(peers, pairtest::Purpose::Witness);
    std::future<ExchangeResult> stream = driver.start();
    expect_clean_start("n[1-2]");
    EXPECT_EQ(stream.wait_for(Seconds(0)), std::future_status::timeout);
    cluster.set_port("n1", "fault", "local_qp");
    EXPECT_EQ(stream.get().status, ExchangeStatus::Software);
}

class JobInMidMeasurement : public JobInMidStream, public testing::WithParamInterface<const char*> {};

TEST_P(JobInMidMeasurement, EndsItOnBothNodes) {
    StreamDriver driver(peers, pairtest::Purpose::LineRate);
    std::future<ExchangeResult> stream = driver.start();
    expect_clean_start(GetParam());
    const Deadline soon = Deadline::in(endless_stream / 5);
    EXPECT_EQ(stream.wait_until(soon.at()), std::future_status::ready);
    for (const char* node : {"n1", "n2"}) EXPECT_TRUE(cluster.agent(node).await_idle(soon)) << node;
    cluster.set_port("n1", "fault", "local_qp");
    EXPECT_EQ(stream.get().status, ExchangeStatus::Aborted);
}

INSTANTIATE_TEST_SUITE_P(OnTheSenderOrTheReceiver, JobInMidMeasurement, testing::Values("n[1,3]", "n[2-3]"));

}  // namespace
}  // namespace ibcheck::agent
