// When agents measure line rates, and when they refuse.
#include <gmock/gmock.h>

#include "fakes/fake_cluster.hpp"
#include "fakes/strict_verbs/objects.hpp"
#include "ibcheck/pairtest/messages.hpp"

namespace ibcheck::agent {
namespace {

class IdleNodes : public testing::Test {
  protected:
    explicit IdleNodes(const std::string& slurm_lines = "PrologFlags=Alloc") : cluster(3, slurm_lines) {
        configure("");
        for (const std::string& node : cluster.names) cluster.set_port(node, "counters/port_xmit_data", "0");
    }

    void configure(const std::string& lines) { cluster.configure("Ports=mlx5_0 Switch=leaf1\n" + lines); }
    void put_process(const std::string& number, const std::string& title) {
        const std::string folder = cluster.machine("n2").tree().full("proc/" + number);
        ASSERT_TRUE(make_folders(folder) && replace_file(folder + "/comm", "slurmstepd\n") &&
                    replace_file(folder + "/cmdline", title));
    }

    rpc::Call invite_n2() {
        peers.emplace(dialer, cluster.agent("n3").refresh());
        const pairtest::Invitation invitation{
            .purpose = pairtest::Purpose::LineRate, .driver = "n3", .limit = Seconds(60)};
        rpc::Call call = std::move(peers->call({"n2"}, rpc::Request::of(invitation)).front());
        rpc::wait_for({&call}, Deadline::in(Seconds(60)));
        return call;
    }
    std::string answer_of_n2() {
        const Result<pairtest::Offer> offer = invite_n2().answer<pairtest::Offer>();
        cluster.settle();
        return offer ? "it comes" : offer.error().message;
    }
    PastRates try_on_n1() {
        cluster.agent("n1").try_line_rates();
        cluster.settle();
        return cluster.state("n1").line_rates;
    }

    FakeCluster cluster;
    rpc::Dialer dialer{cluster.network("n3")};
    std::optional<rpc::Peers> peers;
    const slurm::Environment on_n2{{"SLURM_JOB_NODELIST", "n2"}};
};

TEST_F(IdleNodes, MeasureOnceADayAndLeaveNoRecordAndAskNothingOfSlurm) {
    const PastRates first = try_on_n1();
    ASSERT_EQ(first.ports.size(), 1U);
    EXPECT_GT(first.ports.begin()->second.best, 0);
    EXPECT_THAT(cluster.state("n2").line_rates.ports, testing::IsEmpty());
    EXPECT_EQ(cluster.codes("n1", Event::Health), "no record");
    EXPECT_THAT(cluster.slurm.calls, testing::IsEmpty());

    cluster.pass_time(std::chrono::hours(23));
    cluster.reboot("n1", false);
    EXPECT_EQ(try_on_n1().last_turn, first.last_turn);
}

TEST_F(IdleNodes, AMeasurementThatAJobCutsShortCountsForNothing) {
    const auto queue_pairs = [] { return match_paths(strict::listings + "*").size(); };
    const size_t before = queue_pairs();
    cluster.agent("n1").try_line_rates();
    // Each of the three keeps its loopback, and a stream has two more.
    while (queue_pairs() < before + 5) ASSERT_FALSE(cluster.agent("n1").await_idle(Deadline::in(Seconds(0.001))));
    cluster.hooks("prolog", on_n2, "n2");
    cluster.settle();
    EXPECT_EQ(cluster.state("n1").line_rates.last_turn, WallTime());
    EXPECT_EQ(cluster.codes("n2"), "");
}

TEST_F(IdleNodes, ANodeWhoseNeighboursDoNotComeKeepsItsTurnForSixTries) {
    cluster.hooks("prolog", {{"SLURM_JOB_NODELIST", "n[2-3]"}}, "n[2-3]");
    const auto set_tries = [](State& state) { state.line_rates.vain_tries = 4; };
    ASSERT_TRUE(cluster.machine("n1").store("", Seconds(60)).change("n1", set_tries));
    EXPECT_EQ(try_on_n1().last_turn, WallTime());
    const PastRates past = try_on_n1();
    EXPECT_NE(past.last_turn, WallTime());
    EXPECT_EQ(past.vain_tries, 0U);
}

TEST_F(IdleNodes, TheirFirstTriesAreSpreadAndNoJumpOfTheClockBringsThemOn) {
    std::set<long> seconds;
    for (int start = 0; start < 10; ++start) {
        cluster.stop_agent("n1");
        cluster.start_agent("n1");
        cluster.agent("n1").run_line_rate_timer();
        cluster.pass_time(std::chrono::hours(100));
        const Seconds wait = cluster.agent("n1").run_line_rate_timer().value();
        EXPECT_TRUE(wait > Seconds(1700) && wait < Seconds(5400)) << wait.count();
        seconds.insert(std::lround(wait.count()));
    }
    EXPECT_GT(seconds.size(), 5U);
}

TEST_F(IdleNodes, ANodeWithTheKeyAtZeroNeitherMeasuresNorComes) {
    configure("NodeName=n2 LineRateInterval=0");
    cluster.agent("n2").refresh();
    EXPECT_EQ(cluster.agent("n2").run_line_rate_timer(), std::nullopt);
    EXPECT_EQ(answer_of_n2(), "it measures no line rates");
}

TEST_F(IdleNodes, AJobKeepsItsNodeOutAlsoUnderTheNextAgent) {
    cluster.hooks("prolog", on_n2, "n2");
    cluster.settle();
    EXPECT_EQ(answer_of_n2(), "it has a job");
    cluster.stop_agent("n2");
    cluster.start_agent("n2");
    EXPECT_EQ(answer_of_n2(), "it has a job");
}

TEST_F(IdleNodes, SoDoesAJobThatIsNotCheckedUntilItEnds) {
    configure("PartitionName=lab Level=off");
    cluster.hooks("prolog", on_n2, "n2");
    cluster.settle();
    EXPECT_EQ(answer_of_n2(), "it has a job");
    cluster.hooks("epilog", on_n2, "n2");
    cluster.settle();
    EXPECT_EQ(answer_of_n2(), "it comes");
}

TEST_F(IdleNodes, AndAStepThatIsOlderThanThePlugin) {
    put_process("100", "/usr/sbin/slurmstepd infinity");
    EXPECT_EQ(answer_of_n2(), "it comes");
    put_process("101", "slurmstepd: [7.batch]");
    EXPECT_EQ(answer_of_n2(), "it has a job");
}

TEST_F(IdleNodes, OtherTrafficKeepsANodeOutAndSoDoesACounterThatIsFull) {
    std::future<std::string> answer = std::async(std::launch::async, [this] { return answer_of_n2(); });
    for (uint64_t words = 0; answer.wait_for(Seconds(0.001)) != std::future_status::ready;)
        cluster.set_port("n2", "counters/port_rcv_data", std::to_string(words += 1'000'000));
    EXPECT_EQ(answer.get(), "mlx5_0:1 carries traffic");
    cluster.set_port("n2", "counters/port_xmit_data", std::to_string(UINT32_MAX));
    EXPECT_EQ(answer_of_n2(), "the traffic of mlx5_0:1 cannot be read");
}

TEST_F(IdleNodes, AVirtualFunctionIsNeverKnownToBeIdle) {
    ASSERT_TRUE(make_folders(cluster.machine("n2").tree().full("sys/class/infiniband/mlx5_0/device/physfn")));
    EXPECT_THAT(answer_of_n2(), testing::StartsWith("it has a virtual function"));
}

TEST_F(IdleNodes, NoNodeIsInTwoMeasurements) {
    rpc::Call first = invite_n2();
    ASSERT_TRUE(first.answer<pairtest::Offer>());
    EXPECT_EQ(invite_n2().answer<pairtest::Offer>().error().message, "it is in another check");
}

class IdleCloudNodes : public IdleNodes {
  protected:
    IdleCloudNodes() : IdleNodes("MaxNodeCount=100\nNodeName=burst State=CLOUD") {}
};

TEST_F(IdleCloudNodes, FindTheirListedNeighboursWithoutSlurmWhichAloneKnowsAll) {
    peers.emplace(dialer, cluster.agent("n3").refresh());
    EXPECT_EQ(peers->listed().size(), 3U);
    EXPECT_THAT(cluster.slurm.calls, testing::IsEmpty());
    cluster.slurm.all["dynamic"].name = "dynamic";
    EXPECT_EQ((*peers->cluster())->size(), 4U);
}

}  // namespace
}  // namespace ibcheck::agent
