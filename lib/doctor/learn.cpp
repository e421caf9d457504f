#include "ibcheck/doctor/learn.hpp"

#include <fmt/core.h>

namespace ibcheck::doctor {
namespace {

// mlx5_[0,3-6]:1
std::string port_list(const std::vector<const Port*>& ports) {
    std::map<int, std::vector<std::string>> devices;
    for (const Port* port : ports) devices[port->number].push_back(port->adapter.name);
    std::vector<std::string> items;
    for (const auto& [number, names] : devices) {
        std::string item;
        int depth = 0;
        for (const char letter : compress_names(names) + ",") {
            depth += letter == '[' ? 1 : letter == ']' ? -1 : 0;
            if (letter != ',' || depth > 0) {
                item += letter;
            } else {
                items.push_back(fmt::format("{}:{}", std::exchange(item, ""), number));
            }
        }
    }
    return join(items, ",");
}

// The ports that count and work. `Ports` would prove a front-end port, so one of unknown use is left out beside others.
std::vector<const Port*> ports_to_learn(const std::vector<Port>& ports) {
    std::vector<const Port*> counted;
    for (const Port& port : ports) {
        if (port.active() && port.checked) counted.push_back(&port);
    }
    const auto in_use = filtered(counted, [](const Port* port) { return port->use != Use::Unknown; });
    return in_use.empty() ? counted : in_use;
}

}  // namespace

Result<std::vector<std::string>> learn(const std::string& node, const node::CheckResult& checked) {
    if (verdict_of(checked.findings) == Verdict::Fault) return Error{"nothing is learnt from a node with a fault"};
    const std::vector<const Port*> ports = ports_to_learn(checked.ports());
    std::vector<std::string> lines;
    if (ports.empty()) {
        lines.push_back(fmt::format("# {} has no active RDMA port.", node));
    } else {
        std::map<double, std::vector<const Port*>> by_rate;
        for (const Port* port : ports) by_rate[port->rate.value_or(Rate()).gbps].push_back(port);
        const double least = by_rate.begin()->first;
        lines.push_back(fmt::format("NodeName={} Ports={}{}", node, port_list(ports),
                                    least > 0 ? fmt::format(" Rate={:g}", least) : ""));
        for (const auto& [gbps, group] : by_rate) {
            if (gbps > least)
                lines.push_back(fmt::format("NodeName={} Ports={} PortRate={:g}", node, port_list(group), gbps));
        }
    }
    for (std::string& line : lines) line = printable(line);
    return lines;
}

}  // namespace ibcheck::doctor
