#include <gtest/gtest.h>

#include "ibcheck/observe/verbs/endpoint.hpp"

namespace ibcheck::verbs {
namespace {

std::string rate_by_verbs(uint8_t width, uint8_t speed, uint16_t cap_flags2 = 0,
                          ibv_port_state state = IBV_PORT_ACTIVE) {
    ibv_port_attr attributes{};
    attributes.state = state;
    attributes.link_layer = IBV_LINK_LAYER_INFINIBAND;
    attributes.active_width = width;
    attributes.active_speed = speed;
    attributes.port_cap_flags2 = cap_flags2;
    const std::optional<ActiveLink> link = active_link(attributes);
    return link ? link->rate.text() : "left to sysfs";
}

TEST(ActiveLink, HasTheRateThatSysfsShows) {
    EXPECT_EQ(rate_by_verbs(1, 1), "2.5 Gb/s (1X SDR)");
    EXPECT_EQ(rate_by_verbs(4, 2), "40 Gb/s (8X DDR)");
    EXPECT_EQ(rate_by_verbs(8, 4), "120 Gb/s (12X QDR)");
    EXPECT_EQ(rate_by_verbs(2, 8), "40 Gb/s (4X FDR10)");
    EXPECT_EQ(rate_by_verbs(2, 16), "56 Gb/s (4X FDR)");
    EXPECT_EQ(rate_by_verbs(2, 32), "100 Gb/s (4X EDR)");
    EXPECT_EQ(rate_by_verbs(16, 64), "100 Gb/s (2X HDR)");
    EXPECT_EQ(rate_by_verbs(2, 128, 0x430), "400 Gb/s (4X NDR)");
}

TEST(ActiveLink, IsNotGivenWhereVerbsCannotTell) {
    EXPECT_EQ(rate_by_verbs(2, 128, 0x1c30), "left to sysfs") << "it may be XDR";
    EXPECT_EQ(rate_by_verbs(2, 128), "left to sysfs") << "the kernel does not say what the port supports";
    EXPECT_EQ(rate_by_verbs(2, 0), "left to sysfs");
    EXPECT_EQ(rate_by_verbs(32, 64), "left to sysfs");
    EXPECT_EQ(rate_by_verbs(2, 64, 0, IBV_PORT_INIT), "left to sysfs");
}

}  // namespace
}  // namespace ibcheck::verbs
