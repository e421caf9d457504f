#include <gtest/gtest.h>

#include "fakes/fake_node.hpp"

namespace ibcheck::judge {
namespace {

FakeNode node() {
    return FakeNode().card("a");
}

TEST(Release, UserlandAgainstVendorModules) {
    const std::vector<std::array<std::string, 3>> cases{
        {"MLNX_OFED_LINUX-4.6-1.0.1.1 (OFED-4.6-1.0.1)", "4.6-1.0.1", ""},
        {"MLNX_OFED_LINUX-24.04-0.7.0.0 (OFED-24.04-0.7.0)", "24.04-0.7.0", ""},
        {"MLNX_OFED_LINUX-5.4-3.7.5.0 (OFED-5.4-3.7.4)", "5.4-3.7.4", ""},
        {"OFED-internal-25.04-0.6.1", "25.04-0.6.1", ""},
        {"OFED-internal-25.04-0.6.1", "25.04-0.6.10", "warn stack.skew"},
        {"MLNX_OFED_LINUX-5.8-3.0.7.0", "5.8-4.1.5", "warn stack.skew"},
        {"MLNX_OFED_LINUX-24.01-0.3.3.1", "24.10-0.3.3", "fault stack.mismatch"},
        {"MLNX_OFED_LINUX-5.1-2.5.8.0", "a new form", ""},
        {"OFED-4.17-1", "5.0-0", ""},
        {"something else", "5.8-4.1.5", ""},
    };
    for (const auto& [banner, modules, wanted] : cases)
        EXPECT_EQ(node().ofed_info(banner).vendor_modules(modules).findings(), wanted) << banner;
}

TEST(Release, AFindingGivesBothVersionsAndTheRemedy) {
    const Finding finding =
        node().ofed_info("OFED-internal-24.10-0.7.0").vendor_modules("5.8-4.1.5").inspect().findings.at(0);
    EXPECT_EQ(finding.observed, "OFED-internal-24.10-0.7.0 on vendor modules 5.8-4.1.5");
    EXPECT_TRUE(contains(finding.action, "install one OFED release"));
}

TEST(Release, OriginDecidesAndNotVersionText) {
    EXPECT_EQ(node().module("mlx5_core", "", "5.0-0").findings(), "");
    EXPECT_EQ(node().module("mlx5_core", "", "5.0-0").ofed_info("MLNX_OFED_LINUX-5.0-2.1.8.0").findings(),
              "fault stack.mismatch");
    EXPECT_EQ(node().ofed_info("OFED-4.8-2").findings(), "fault stack.mismatch");
    EXPECT_EQ(node().vendor_modules("23.10-1.1.9").findings(), "");
}

TEST(Release, WithoutTaintFlagsThePathTells) {
    FakeNode untold = node()
                          .ofed_info("MLNX_OFED_LINUX-5.8-4.1.5.0")
                          .drop("sys/module/")
                          .put("sys/module/mlx5_core/version", "5.8-4.1.5");
    EXPECT_EQ(untold.findings(), "");
    const std::string list = "lib/modules/6.8.0-40-generic/modules.dep";
    EXPECT_EQ(untold.put(list, "weak-updates/mlnx/mlx5_core.ko: x").findings(), "");
    EXPECT_EQ(untold.put(list, "kernel/drivers/net/mlx5_core.ko.xz: x").findings(), "fault stack.mismatch");
}

TEST(Release, MixedModulesMatterOnlyForPortsThatCount) {
    EXPECT_EQ(node().vendor_modules("5.8-4.1.5").module("ib_uverbs", "").findings(), "fault stack.mismatch");
    EXPECT_EQ(node().vendor_modules("5.8-4.1.5").module("mlx4_core", "").findings(), "");
    EXPECT_EQ(node().module("ib_core", "OE").findings(), "") << "one patched module";
    EXPECT_EQ(FakeNode().card("hfi1_0", {}, "", "hfi1").module("ib_uverbs", "OE").findings(), "");
    EXPECT_EQ(FakeNode().ofed_info("MLNX_OFED_LINUX-5.8-4.1.5.0").findings(), "") << "no adapter";
}

TEST(Drivers, AnAdapterWithoutADevice) {
    const auto with = [](Files more) {
        more["class"] = "0x020700";
        return node().function("0000:c0:00.0", more);
    };
    EXPECT_EQ(with({}).findings(), "fault stack.modules");
    EXPECT_EQ(with({}).findings("Ports=a"), "");
    EXPECT_EQ(with({{"driver", "../vfio-pci"}}).findings(), "");
    EXPECT_EQ(with({{"physfn", "../0000:01:00.0"}}).findings(), "");
    EXPECT_EQ(with({{"vpd", "SMDL=SW_MNG"}}).findings(), "");
    EXPECT_EQ(FakeNode().card("mlx5_bond_0").function("0000:01:00.1", {{"class", "0x020700"}}).findings(), "");
}

TEST(Drivers, ADeviceWithoutUverbsUnlessTheCaptureIsCutShort) {
    EXPECT_EQ(node().drop("sys/class/infiniband_verbs/uverbs").findings(), "fault stack.modules a:1");
    EXPECT_EQ(node().drop("sys/class/infiniband_verbs").drop("sys/module").ofed_info("OFED-4.8-2").findings(), "");
}

TEST(Drivers, AProviderThatIsMissing) {
    FakeNode installed = node().put("usr/lib64/libibverbs.so.1", "").put("etc/libibverbs.d/mlx5.driver", "driver mlx5");
    EXPECT_EQ(installed.put("usr/lib64/libibverbs/librxe-rdmav34.so", "").findings(), "fault stack.provider a:1");
    EXPECT_EQ(installed.put("usr/lib64/libibverbs/libmlx5-rdmav34.so", "").findings(), "");
    EXPECT_EQ(installed.put("sys/class/infiniband_verbs/uverbs1/abi_version", "2").findings(),
              "fault stack.provider a:1");
    EXPECT_EQ(installed.put("etc/ibcheck/verbs-devices", "a").findings(), "") << "libibverbs' own word";
}

}  // namespace
}  // namespace ibcheck::judge
