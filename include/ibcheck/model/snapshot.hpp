// What an observer can say of one node, live or captured.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ibcheck/base/time.hpp"
#include "ibcheck/model/exchange.hpp"
#include "ibcheck/model/finding.hpp"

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
    std::string pci, driver;
};

struct Snapshot {
    std::string hostname, boot_id;
    std::optional<Seconds> uptime;
    std::vector<Port> ports;
    std::vector<BareFunction> bare_functions;
    Stack stack;
    // Devices and folders that could not be read. While there is one, no port can be called missing.
    std::vector<std::string> unreadable;
};

// Two queue pairs of one port against each other.
struct Loopback {
    Port port;
    enum class Obstacle { None, NoPartition, DriverHung } obstacle = Obstacle::None;
    ExchangeResult result;
    bool unprivileged = false;   // an ordinary user may lack the device, or the locked memory
    bool no_ip_address = false;  // on RoCE
    bool failed_before = false;  // in an earlier try of this check
};

// All that one check saw, and which parts of it could be read.
struct Observation {
    Snapshot snapshot;
    bool has_ports = false, has_stack = false, has_counters = false;
    bool starved = false;  // a read failed for want of memory or descriptors
    std::vector<Loopback> loopbacks;
    std::vector<std::string> active;  // the ports that were ACTIVE at every read
    // On calls that hung or failed, and on management packets that have just begun to go unanswered.
    Findings troubles, refusals;
};

}  // namespace model
}  // namespace ibcheck
