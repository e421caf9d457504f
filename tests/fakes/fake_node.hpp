#pragma once

#include <map>
#include <string>

#include "ibcheck/node/check.hpp"
#include "scratch.hpp"

namespace ibcheck {

using Files = std::map<std::string, std::string>;

// States a node in a few lines, and judges it as `check --root` does. It starts with an inbox stack and no adapter.
class FakeNode {
  public:
    inline static const Files spare{{"state", "1: DOWN"}, {"phys_state", "3: Disabled"}, {"lid", "0xffff"}};
    inline static const Files fallen{{"state", "1: DOWN"}, {"phys_state", "2: Polling"}};
    inline static const Files ethernet{{"link_layer", "Ethernet"}, {"lid", "0x0"}};
    // An Ethernet port whose GID table has its link-local address and this one, each as RoCE v1 and v2.
    static Files roce(const std::string& ipv4, const Files& changes = {});
    // As a file's content: reading it fails.
    inline static const std::string unreadable = "<unreadable>";

    FakeNode();

    // An adapter with one healthy HDR port, less `changes`. Without an address, it gets a slot of its own.
    FakeNode& card(const std::string& name, const Files& changes = {}, std::string pci = "",
                   const std::string& driver = "mlx5_core");
    FakeNode& port(const std::string& name, const Files& changes, int number = 1);
    FakeNode& device(const std::string& name, const Files& changes);
    FakeNode& function(const std::string& pci, const Files& changes);
    FakeNode& module(const std::string& name, const std::string& taint, const std::string& version = "");
    FakeNode& vendor_modules(const std::string& version, const std::string& driver = "mlx5");
    FakeNode& ofed_info(const std::string& banner);
    FakeNode& put(const std::string& path, const std::string& text);
    FakeNode& drop(const std::string& prefix);
    FakeNode later(double hours) const;

    // `folder` ends with a slash.
    void write(const Scratch& scratch, const std::string& folder) const;
    node::CheckResult inspect(const std::string& config = "", const FakeNode* before = nullptr) const;
    // The findings above info, as "fault port.down hca0:1", with commas between.
    std::string findings(const std::string& config = "", const FakeNode* before = nullptr) const;
    std::string checked(const std::string& config = "") const;

  private:
    Files files_, links_;
    int cards_ = 0;
    double uptime_ = 5000;
};

std::string summary_of(const Findings& findings);

}  // namespace ibcheck
