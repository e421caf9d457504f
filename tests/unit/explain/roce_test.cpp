#include <gmock/gmock.h>

#include "explained.hpp"
#include "ibcheck/base/text.hpp"

namespace ibcheck::explain {
namespace {

std::string advice_on(const std::string& log) {
    const Explanation explanation = explained(log);
    return explanation.meaning + " " + explanation.blame + " " + join(explanation.next, " ");
}

bool speaks_of_roce(const std::string& log) {
    const std::string advice = advice_on(log);
    return contains(advice, "PFC") && !contains(advice, "P_Key");
}

std::string nccl_timeout(const std::string& host, const std::string& peer, const std::string& more = "") {
    return host + ":9:9 [0] transport/net_ib.cc:1192 NCCL WARN NET/IB : Got completion from peer " + peer +
           "<5000> with error 12, opcode 0, len 0, vendor err 129" + more + "\n";
}

std::string nccl_devices(const std::string& devices) {
    return "a1:9:9 [0] NCCL INFO NET/IB : Using " + devices + "\n";
}

std::string ucx_timeout(const std::string& layer) {
    return "[a1:7:0:7] ib_mlx5_log.c:9 Transport retry count exceeded on mlx5_0:1" + layer + " (synd 0x15 vend 0x81)\n";
}

TEST(RoceLogs, EachSignOfRoceBringsItsOwnCauses) {
    const std::string timeout = nccl_timeout("a1", "192.0.2.2");
    for (const std::string& log :
         {ucx_timeout("/RoCE"),
          ucx_timeout("") + "[a1:7:0:7] ib_mlx5_log.c:9 RC QP 0x1 wqe[7]: SEND [rqpn 0x2 dlid=49152 sl=0 port=1 "
                            "src_path_bits=0 dgid=::ffff:192.0.2.2 sgid_index=3]\n",
          nccl_timeout("a1", "192.0.2.2", " (Recv) localGid fd00::1 remoteGidsfd00::2"),
          nccl_devices("[0]mlx5_0:1/RoCE [RO]; OOB eth0:192.0.2.1<0>") + timeout,
          timeout + nccl_devices("[0]mlx5_0:1/RoCE"), "\t\t\tlink_layer:\t\tEthernet\n" + timeout,
          "\t\tLink layer: Ethernet\n" + timeout,
          std::string(" Link type       : Ethernet\n Failed status 12: wr_id 0 syndrom 0x81\n")}) {
        EXPECT_TRUE(speaks_of_roce(log)) << log;
        for (const char* cause : {"GID index", "RoCE version", "route", "MTU", "ECN", "traffic class"})
            EXPECT_THAT(advice_on(log), testing::HasSubstr(cause));
        EXPECT_EQ(explained(log).events.size(), 1U) << log;
    }
    EXPECT_FALSE(speaks_of_roce(timeout));
    EXPECT_FALSE(speaks_of_roce(nccl_timeout("a1", "::ffff:192.0.2.2"))) << "that is a socket's address";
    EXPECT_FALSE(speaks_of_roce("Link layer: Ethernet\n" + ucx_timeout("/IB")));
}

TEST(RoceLogs, BesideInfiniBandTheFailedDeviceDecides) {
    const std::string both = nccl_devices("[0]mlx5_1:1/IB [1]mlx5_10:1/RoCE [RO]; OOB eth0:192.0.2.1<0>");
    EXPECT_TRUE(speaks_of_roce(both + nccl_timeout("a1", "192.0.2.2", " hca mlx5_10")));
    EXPECT_FALSE(speaks_of_roce(both + nccl_timeout("a1", "192.0.2.2", " hca mlx5_1")));
    EXPECT_FALSE(speaks_of_roce(both + nccl_timeout("a1", "192.0.2.2")));
    EXPECT_FALSE(speaks_of_roce("Link layer: InfiniBand\nLink layer: Ethernet\n" + nccl_timeout("a1", "192.0.2.2")));
}

TEST(RoceLogs, NobodyIsSentToTheSubnetManager) {
    std::string timeouts, falls;
    for (const char number : std::string("123456")) {
        for (const char* peer : {"192.0.2.1", "192.0.2.2", "192.0.2.3", "192.0.2.4", "192.0.2.5", "192.0.2.6"})
            timeouts += nccl_timeout(std::string("a") + number, peer);
        falls += std::string("a") + number + ":9:9 [0] net_ib.cc:1 NCCL WARN NET/IB : Got async event : port error\n";
    }
    for (const std::string& log : {timeouts, falls}) {
        EXPECT_THAT(advice_on(log), testing::HasSubstr("subnet manager"));
        EXPECT_THAT(advice_on(nccl_devices("[0]mlx5_0:1/RoCE") + log),
                    testing::Not(testing::ContainsRegex("subnet manager|ibdiagnet")));
    }
}

TEST(RoceLogs, TimeoutsBetweenLinkLocalGidsAccuseTheGidIndex) {
    const std::string gids = " (Recv) localGid fe80::1 remoteGidsfe80::3";
    const std::string log = nccl_timeout("a1", "192.0.2.3", gids) + nccl_timeout("a2", "192.0.2.3", gids);
    EXPECT_THAT(suspects(log), testing::IsEmpty());
    EXPECT_THAT(advice_on(log), testing::HasSubstr("NCCL_IB_GID_INDEX"));
}

TEST(RoceLogs, AnAddressThatIsNotResolvedHasCausesOfItsOwn) {
    const std::string advice = advice_on(
        "a1:9:9 [0] misc/ibvwrap.cc:1 NCCL WARN Call to ibv_modify_qp failed with 110 Connection timed out, on dev "
        "mlx5_0:1, curr state INIT, next state RTR, local GID index 3, local GID ::ffff:10.0.0.1, remote GID "
        "::ffff:10.0.0.7\n");
    EXPECT_THAT(advice, testing::HasSubstr("ip route get"));
    EXPECT_THAT(advice, testing::Not(testing::HasSubstr("PFC"))) << "no RDMA packet was sent";
}

}  // namespace
}  // namespace ibcheck::explain
