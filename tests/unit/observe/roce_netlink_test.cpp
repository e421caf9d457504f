#include <gtest/gtest.h>
#include <linux/dcbnl.h>
#include <linux/genetlink.h>
#include <sched.h>

#include <thread>

#include "ibcheck/base/environment.hpp"
#include "ibcheck/base/process.hpp"
#include "lib/observe/sysfs/netlink.hpp"
#include "lib/observe/sysfs/roce.hpp"

namespace ibcheck::sysfs {
namespace {

template <class T>
std::errc refusal_of(const Result<T>& answer) {
    return answer ? std::errc() : answer.error().kind;
}

// A kernel tells a question that is malformed from one that the driver cannot answer.
TEST(RoceNetlink, TheKernelUnderstandsEachQuestion) {
    bool made = false;
    std::thread([&] {
        if (unshare(CLONE_NEWNET) != 0) return;
        (void)run_program({find_program("ip"), "link", "add", "near", "type", "veth", "peer", "name", "far"},
                          Deadline::in(Seconds(60)), Seconds(60));
        made = !ethtool_statistics("near").empty();
        if (!made) return;
        const Result<Counts> state = ask_ethtool("near", EthtoolQuery::LinkState);
        const bool may_lack_counts = natural_less(Tree().text("proc/sys/kernel/osrelease"), "6.2");
        EXPECT_TRUE(state || may_lack_counts);
        EXPECT_EQ(state.value_or({}), Counts());
        EXPECT_EQ(refusal_of(ask_ethtool("near", EthtoolQuery::Fec)), std::errc::operation_not_supported);
        EXPECT_EQ(refusal_of(ask_ethtool("none", EthtoolQuery::Fec)), std::errc::no_such_device);
        EXPECT_EQ(refusal_of(ask_dcb("near")), std::errc::operation_not_supported);
    }).join();
    if (!made && variable("CI") != "true") GTEST_SKIP() << "it takes root to make a pair of interfaces";
    EXPECT_TRUE(made);
}

TEST(RoceNetlink, TheCountOfFallsIsRead) {
    NetlinkRequest answer(0);
    answer.add_header<genlmsghdr>();
    mnl_attr_put_u8(answer.header(), 2, 1);
    mnl_attr_put_u32(answer.header(), 7, 12);
    EXPECT_EQ(counts_in(answer.header(), EthtoolQuery::LinkState), (Counts{{netlink_falls, 12}}));
}

TEST(RoceNetlink, UncorrectableBlocksAreTheTotalAndAnEmptyListIsNotZero) {
    const auto counts_with = [](const std::vector<uint64_t>& blocks) {
        NetlinkRequest answer(0);
        answer.add_header<genlmsghdr>();
        nlattr* statistics = mnl_attr_nest_start(answer.header(), 5);
        mnl_attr_put_u64(answer.header(), 2, 1000);
        mnl_attr_put(answer.header(), 3, blocks.size() * sizeof(uint64_t),
                     blocks.empty() ? "" : static_cast<const void*>(blocks.data()));
        mnl_attr_put_u64(answer.header(), 4, 2000);
        mnl_attr_nest_end(answer.header(), statistics);
        return counts_in(answer.header(), EthtoolQuery::Fec);
    };
    EXPECT_EQ(counts_with({9, 4, 5}), (Counts{{netlink_bad_blocks, 9}}));
    EXPECT_EQ(counts_with({}), Counts());
}

TEST(RoceNetlink, PfcAndTheDscpMapAreTheHostsOwn) {
    NetlinkRequest answer(0);
    answer.add_header<dcbmsg>();
    nlattr* ieee = mnl_attr_nest_start(answer.header(), DCB_ATTR_IEEE);
    ieee_pfc pfc{};
    pfc.pfc_en = 8;
    mnl_attr_put(answer.header(), DCB_ATTR_IEEE_PFC, sizeof pfc, &pfc);
    nlattr* table = mnl_attr_nest_start(answer.header(), DCB_ATTR_IEEE_APP_TABLE);
    for (const dcb_app app : {dcb_app{IEEE_8021QAZ_APP_SEL_DSCP, 3, 1}, dcb_app{IEEE_8021QAZ_APP_SEL_DSCP, 0, 1},
                              dcb_app{IEEE_8021QAZ_APP_SEL_DSCP, 3, 64}, dcb_app{IEEE_8021QAZ_APP_SEL_ETHERTYPE, 5, 0}})
        mnl_attr_put(answer.header(), DCB_ATTR_IEEE_APP, sizeof app, &app);
    mnl_attr_nest_end(answer.header(), table);
    pfc.pfc_en = 1;
    mnl_attr_put(answer.header(), DCB_ATTR_IEEE_PEER_PFC, sizeof pfc, &pfc);
    mnl_attr_nest_end(answer.header(), ieee);
    const DcbSetup setup = dcb_in(answer.header());
    EXPECT_EQ(setup.pfc, 8U);
    EXPECT_EQ(setup.dscp, "-3" + std::string(62, '-'));
}

}  // namespace
}  // namespace ibcheck::sysfs
