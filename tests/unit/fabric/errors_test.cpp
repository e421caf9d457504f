#include <gtest/gtest.h>

#include "fakes/fake_fabric.hpp"
#include "lib/fabric/live/discover.hpp"

namespace ibcheck::fabric {
namespace {

// This host has LID 1 and is on the switch with LID 100, whose port N leads to the switch with LID 100 + N.
class RisingErrors : public testing::Test {
  protected:
    void build(unsigned spines) {
        switches.add_switch(100, "leaf", 64);
        switches.join({1, 1}, {100, 64});
        fabric.devices.assign(spines + 1, Device{.kind = Device::Kind::Switch});
        subnet.routes[0] = {100, {}};
        for (unsigned spine = 1; spine <= spines; ++spine) {
            switches.add_switch(100 + spine, "spine", 1);
            switches.join({100, spine}, {100 + spine, 1});
            fabric.links.push_back(Link{.ends = {Socket{0, std::to_string(spine)}, Socket{spine, "1"}}});
            subnet.routes[spine] = {100 + spine, {static_cast<uint8_t>(spine)}};
        }
    }

    // The code of each cable's finding, by the leaf's port.
    std::map<int, std::string> named() {
        Errors errors;
        silent = read_rising_errors(fabric, subnet, *switches.agent_of(1), Seconds(0), errors);
        std::map<int, std::string> codes;
        for (const Finding& finding : judge_links(fabric, errors)) codes[finding.between.at(0).port] = finding.code;
        return codes;
    }

    FakeFabric switches;
    Fabric fabric;
    Subnet subnet;
    size_t silent = 0;
};

using Codes = std::map<int, std::string>;

TEST_F(RisingErrors, OnlyARiseNamesACableAndEitherEndShowsIt) {
    build(4);
    switches.ports[{100, 1}].errors = 5000;
    switches.ports[{100, 2}].errors_at_each_read = 2;
    switches.ports[{100, 3}].errors_at_each_read = 3;
    switches.ports[{104, 1}].errors_at_each_read = 3;
    EXPECT_EQ(named(), (Codes{{3, "fabric.slow"}, {4, "fabric.slow"}}));
}

TEST_F(RisingErrors, ACounterOf64BitsRisesWhereOneOf16IsFull) {
    build(2);
    switches.devices[101].wide = true;
    for (const unsigned spine : {101U, 102U}) {
        switches.ports[{spine, 1}].errors = 70000;
        switches.ports[{spine, 1}].errors_at_each_read = 50;
    }
    EXPECT_EQ(named(), (Codes{{1, "fabric.slow"}, {2, "counter.saturated"}}));
}

TEST_F(RisingErrors, ACounterThatIsClearedInBetweenNamesNothing) {
    build(1);
    switches.ports[{101, 1}].errors = 1000;
    switches.ports[{101, 1}].errors_at_each_read = uint64_t{0} - 500;
    EXPECT_EQ(named(), Codes());
}

TEST_F(RisingErrors, ASilentSwitchIsCountedAndHidesNoOther) {
    build(3);
    switches.devices[101].off = true;
    switches.ports[{103, 1}].errors_at_each_read = 9;
    EXPECT_EQ(named(), (Codes{{3, "fabric.slow"}}));
    EXPECT_EQ(silent, 1U);
}

TEST_F(RisingErrors, AFabricThatGivesNoCountersIsSoonLeftAlone) {
    build(60);
    switches.ports[{1, 1}].silent = true;
    EXPECT_EQ(named(), Codes());
    EXPECT_EQ(silent, 61U);
    EXPECT_LE(switches.sent, 30U);
}

}  // namespace
}  // namespace ibcheck::fabric
