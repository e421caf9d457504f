#include "ibcheck/agent/cables.hpp"

#include "ibcheck/node/check.hpp"

namespace ibcheck::agent {

std::vector<CabledPort> cables_of(const node::CheckContext& context) {
    std::vector<CabledPort> cables;
    const node::CheckResult checked = node::glance_at_node(context, false);
    for (const Port& port : checked.ports()) {
        if (!port.has_rc()) continue;
        const auto declared = context.settings.switches.find(port.name());
        const bool is_doubtful = port.neighbour && port.neighbour->doubtful;
        cables.push_back({.adapter = port.adapter.name,
                          .node_guid = port.adapter.guid,
                          .pci = port.adapter.pci,
                          .number = port.number,
                          .checked = port.checked,
                          .up = port.link_up || port.state != PortState::Down,
                          .roce = port.is_roce(),
                          .rate = port.rate,
                          .neighbour = is_doubtful ? std::nullopt : port.neighbour,
                          .subnet_manager = port.subnet_manager,
                          .declared_switch = declared == context.settings.switches.end() ? "" : declared->second});
    }
    return cables;
}

}  // namespace ibcheck::agent
