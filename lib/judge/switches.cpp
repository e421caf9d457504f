#include "ibcheck/judge/switches.hpp"

#include <map>

namespace ibcheck::judge {

NodeInfos place_on_switches(NodeInfos infos) {
    std::map<std::string, std::map<std::string, int>> measured;  // by declared name, the ports on each switch
    for (const NodeInfo& info : infos) {
        for (const PortInfo& port : info.ports) {
            if (!port.leaf.empty()) ++measured[port.declared_leaf][port.leaf];
        }
    }
    for (NodeInfo& info : infos) {
        for (PortInfo& port : info.ports) {
            const std::map<std::string, int>& switches = measured[port.declared_leaf];
            if (!port.leaf.empty() || port.declared_leaf.empty() || switches.size() > 1) continue;
            // One port alone may itself be declared wrongly, so it takes two to tie a name to a switch.
            const bool tied = !switches.empty() && switches.begin()->second > 1;
            port.leaf = tied ? switches.begin()->first : "declared " + port.declared_leaf;
            port.leaf_is_declared = true;
        }
    }
    return infos;
}

}  // namespace ibcheck::judge
