#include <fmt/format.h>
#include <gmock/gmock.h>

#include "ibcheck/explain/explain.hpp"

namespace ibcheck::explain {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

Explanation explained(const std::string& log) {
    Explainer explainer;
    explainer.begin("job.out");
    explainer.feed(log);
    return explainer.finish();
}

std::vector<std::string> suspects(const std::string& log) {
    std::vector<std::string> hosts;
    for (const Suspect& suspect : explained(log).suspects) hosts.push_back(suspect.host);
    return hosts;
}

std::string failure(const std::string& host, const std::string& peer, int status = 12) {
    return fmt::format("from {} to: {} error polling LP CQ with status ERROR status number {} for wr_id 1\n", host,
                       peer, status);
}

std::string slow_link(const std::string& near, const std::string& far) {
    return fmt::format("-E- Link: {}<-->{} - Unexpected actual link speed 5 (enable_speed1=10)\n", near, far);
}

std::string counter(const std::string& host, const std::string& rows) {
    return fmt::format("-E- lid=0x0007 dev=4115 {}/U1/P1\n Performance Monitor counter : Value\n {}\n", host, rows);
}

TEST(ExplainBlame, OnePairNamesNoSideHoweverOftenItFails) {
    EXPECT_THAT(suspects(failure("a1", "b1") + failure("a1.example.org", "b1") + failure("b1", "a1")), IsEmpty());
}

TEST(ExplainBlame, AWarningRepeatedWithoutItsHostIsNoSecondReporter) {
    const std::string warning = "NET/IB : Got completion from peer 203.0.113.7<4000> with error 12, vendor err 129\n";
    const Explanation explanation =
        explained("a1:5:6 [0] net_ib.cc:9 NCCL WARN " + warning + "Last error:\n" + warning);
    EXPECT_EQ(explanation.events.size(), 2U);
    EXPECT_THAT(explanation.suspects, IsEmpty());
}

TEST(ExplainBlame, ManyReportersPointAtTheirPeer) {
    EXPECT_THAT(suspects(failure("b1", "a1") + failure("a1", "b1.example.org") + failure("a2", "b1")),
                ElementsAre("b1"));
}

TEST(ExplainBlame, AHostThatReachesNobodyIsTheSuspect) {
    EXPECT_THAT(suspects(failure("a1", "b1") + failure("a1", "b2") + failure("a1", "b3")), ElementsAre("a1"));
}

TEST(ExplainBlame, ManyFailingWithManyPointAtTheFabric) {
    std::string log;
    for (const char* host : {"a1", "a2", "a3"}) log += failure(host, "b1") + failure(host, "b2") + failure(host, "b3");
    EXPECT_THAT(suspects(log), IsEmpty());
    EXPECT_THAT(explained(log).blame, HasSubstr("a switch"));
}

TEST(ExplainBlame, ACutAddressIsNoSuspect) {
    EXPECT_THAT(suspects(failure("a1", "192") + failure("a2", "192")), IsEmpty());
    EXPECT_THAT(suspects(failure("a1", "192.0.2.7") + failure("a2", "192.0.2.8")), IsEmpty());
}

TEST(ExplainBlame, SoftwareErrorsAndFlushesAccuseNoHost) {
    for (const int status : {2, 5, 10, 13})
        EXPECT_THAT(suspects(failure("a1", "b1", status) + failure("a2", "b1", status)), IsEmpty()) << status;
    EXPECT_EQ(explained(failure("a1", "b1", 13)).blame, "The software on b1, not a cable.");
    EXPECT_THAT(explained(failure("a1", "b1", 2)).blame, HasSubstr("stack on a1"));
}

TEST(ExplainBlame, APeerThatDiedFirstIsSaidTo) {
    const Explanation explanation = explained(failure("b1", "a1", 4) + failure("a1", "b1") + failure("a2", "b1"));
    EXPECT_THAT(explanation.headline, HasSubstr("local protection"));
    EXPECT_THAT(explanation.suspects.at(0).grounds, HasSubstr("its own software failed first"));
}

TEST(ExplainBlame, WarningsAndFlushesDoNotHideTheRealError) {
    const Explanation explanation = explained("libibverbs: Warning: couldn't load driver 'x': no such file\n" +
                                              failure("a1", "b1", 5) + failure("a2", "b1") + failure("a3", "b1", 2));
    EXPECT_EQ(explanation.headline, "First error: retry exceeded on a2 to b1 (status 12).");
}

TEST(ExplainBlame, ARankIsASuspectOnlyOnceItsHostIsKnown) {
    const auto line = [](const char* host, int rank, int peer) {
        return fmt::format("[{}:mpi_rank_{}][handle_cqe] Msg from {}: wc.status=12, wc.opcode=0\n", host, rank, peer);
    };
    const std::string log = line("a1", 1, 9) + line("a2", 2, 9);
    EXPECT_THAT(suspects(log), IsEmpty());
    EXPECT_THAT(explained(log).blame, HasSubstr("rank 9: 2 different hosts"));
    EXPECT_THAT(suspects(log + line("b1", 9, 1)), ElementsAre("b1"));
}

TEST(ExplainBlame, TheSlowLinkThatGpfsAlsoNamesComesFirstAndDiscardsAccuseNobody) {
    EXPECT_THAT(suspects("VERBS RDMA rdma send error IBV_WC_RETRY_EXC_ERR to 203.0.113.7 (b2) on mlx4_0 port 1\n" +
                         counter("nsd1", "port_xmit_discard : 65535 (overflow)") + slow_link("b1/U1/P1", "edge/U1/P7") +
                         slow_link("leaf1/U1/P1", "b2/U1/P1") + slow_link("leaf1/U1/P2", "spine1/U1/P1")),
                ElementsAre("b2", "b1"));
}

TEST(ExplainBlame, ErrorsOfAHostsOwnLinkAreGroundsFromTheirLimit) {
    EXPECT_THAT(suspects(counter("b1", "symbol_error_counter : 3") +
                         counter("b2", "port_xmit_discard : 65535 (overflow)\n symbol_error_counter : 900")),
                ElementsAre("b2"));
}

TEST(ExplainBlame, LustreBlamesAServerAndNeverItsClient) {
    const auto line = [](const char* client, int server) {
        return fmt::format("{}: LNet: Timed out tx for 203.0.113.{}@o2ib: 40 seconds\n", client, server);
    };
    EXPECT_THAT(suspects(line("a1", 7) + line("a1", 8) + line("a1", 9)), IsEmpty());
    EXPECT_THAT(suspects(line("a1", 7) + line("a2", 7)), ElementsAre("203.0.113.7"));
}

TEST(ExplainBlame, ASuspectIsFoundBehindMoreHostsThanAreKept) {
    std::string log;
    for (int i = 0; i < 50'000; ++i) log += failure(fmt::format("a{}", i), fmt::format("b{}", i));
    for (const char* host : {"c1", "c2", "c3"}) log += failure(host, "d1");
    const Explanation explanation = explained(log);
    EXPECT_EQ(explanation.events.size(), 250U);
    EXPECT_EQ(explanation.omitted, 50'003U - 250);
    EXPECT_EQ(explanation.suspects.at(0).host, "d1");
}

}  // namespace
}  // namespace ibcheck::explain
