#include "ibcheck/observe/sysfs/traffic.hpp"

#include "netdev.hpp"

namespace ibcheck::sysfs {

std::optional<uint64_t> read_rdma_sent(const Tree& tree, const Port& port) {
    static const std::array<std::vector<const char*>, 4> by_driver{{
        {"hw_counters/sent_pkts"},                                                              // Soft-RoCE
        {"hw_counters/tx_roce_only_pkts"},                                                      // Broadcom, from P5 on
        {"hw_counters/OutRdmaSends", "hw_counters/OutRdmaWrites", "hw_counters/OutRdmaReads"},  // Intel
        {"counters/port_xmit_packets"},                                                         // mlx5 and mlx4
    }};
    // Older Broadcom adapters renew their counts once a second, so the end of our own stream would pass for a job's.
    if (port.adapter.driver == "bnxt_en" && !tree.exists(home_of(port) + "hw_counters/tx_roce_only_pkts"))
        return std::nullopt;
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
