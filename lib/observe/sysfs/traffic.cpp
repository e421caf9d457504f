#include "ibcheck/observe/sysfs/traffic.hpp"

#include "netdev.hpp"

namespace ibcheck::sysfs {

std::optional<uint64_t> read_rdma_sent(const Tree& tree, const Port& port) {
    static const std::array<std::vector<const char*>, 5> by_driver{{
        {"hw_counters/sent_pkts"},                                                              // Soft-RoCE
        {"hw_counters/tx_roce_only_pkts"},                                                      // Broadcom, from P5 on
        {"hw_counters/tx_pkts"},                                                                // Broadcom
        {"hw_counters/OutRdmaSends", "hw_counters/OutRdmaWrites", "hw_counters/OutRdmaReads"},  // Intel
        {"counters/port_xmit_packets"},                                                         // mlx5 and mlx4
    }};
    std::optional<uint64_t> total;
    for (const std::vector<const char*>& files : by_driver) {
        for (const char* file : files) {
            if (const auto count = tree.number(home_of(port) + file)) total = total.value_or(0) + *count;
        }
        if (total) break;
    }
    return total;
}

}  // namespace ibcheck::sysfs
