// What an observer can say of one node, live or captured.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ibcheck/base/time.hpp"
#include "ibcheck/model/exchange.hpp"
#include "ibcheck/model/finding.hpp"
#include "ibcheck/model/kernel_log.hpp"

namespace ibcheck {
inline namespace model {

struct Module {
    std::string name, version;
    std::optional<bool> out_of_tree;  // by its taint flags
    std::string path;                 // in modules.dep; read only where the taint says nothing
};

struct Stack {
    std::string kernel;
    // The release that ofed_info names, such as MLNX_OFED_LINUX-5.8-1.1.2.1. Empty with no ofed_info.
    std::string ofed;
    // The modules' release, where ofed_info gives it beside its own: 5.8-1.1.2.
    std::string ofed_modules;
    bool ofed_unreadable = false;
    // The RDMA modules that are loaded. Absent where sys/module cannot be seen.
    std::optional<std::vector<Module>> modules;

    // The devices that libibverbs lists. Absent where it was not asked.
    std::optional<std::vector<std::string>> verbs_devices;
    // Read only from a capture: libibverbs' file name, the providers that it is told to load, and those on disk.
    std::string libibverbs;
    std::vector<std::string> providers_configured, providers_installed;
};

// An InfiniBand-class PCI function of the host's own that has no RDMA device.
struct BareFunction {
    std::string pci, driver, pci_id;
    bool may_be_ethernet = false;
};

struct Snapshot {
    std::string hostname, boot_id;
    std::optional<Seconds> uptime;
    std::vector<Port> ports;
    std::vector<BareFunction> bare_functions;
    Stack stack;
    std::optional<GpuDriver> gpu_driver;  // absent without a GPU that has one
    std::optional<KernelLog> kernel_log;  // absent where it was not read
    // The operstate of each interface that IPoIB= names, or nothing for one that does not exist.
    std::map<std::string, std::string> interfaces;
    // Devices and folders that could not be read. While there is one, no port can be called missing.
    std::vector<std::string> unreadable;
};

// Two queue pairs of one port against each other.
struct Loopback {
    Port port;
    enum class Obstacle { None, NoPartition, NoAddress, InVrf, DriverHung } obstacle = Obstacle::None;
    ExchangeResult result;
    bool unprivileged = false;   // an ordinary user may lack the device, or the locked memory
    bool no_ip_address = false;  // on RoCE
    bool failed_before = false;  // in an earlier try of this check

    // Before Linux 6.18, RoCE traffic to one's own address is lost inside a VRF, while other nodes are reached.
    bool left_to_pairs() const {
        return obstacle == Obstacle::InVrf || (port.link_layer == LinkLayer::Ethernet &&
                                               result.status == ExchangeStatus::Unreachable && !no_ip_address);
    }
    bool fit_for_pairs() const { return result.status == ExchangeStatus::Passed || left_to_pairs(); }
};

// All that one check saw, and which parts of it could be read.
struct Observation {
    Snapshot snapshot;
    bool has_ports = false, has_stack = false, has_counters = false;
    bool starved = false;  // a read failed for want of memory or descriptors
    std::vector<Loopback> loopbacks;
    // On calls that hung or failed, and on management packets that have just begun to go unanswered.
    Findings troubles, refusals;
};

}  // namespace model
}  // namespace ibcheck
