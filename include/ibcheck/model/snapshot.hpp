// What an observer can say of one node, live or captured.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ibcheck/base/time.hpp"
#include "ibcheck/model/port.hpp"

namespace ibcheck {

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

}  // namespace ibcheck
