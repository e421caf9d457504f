#include <fmt/core.h>

#include "../groups.hpp"
#include "ibcheck/base/hostlist.hpp"
#include "ibcheck/fabric/write.hpp"

namespace ibcheck::fabric {

std::string topology_conf(const Fabric& fabric, const std::vector<std::string>& slurm_nodes) {
    std::set<std::string> unplaced(slurm_nodes.begin(), slurm_nodes.end());
    std::string text = "# Written by ibcheck fabric --topology. The nodes of a group have the same leaves.\n";
    std::vector<std::string> names;
    for (Group& group : group_nodes(fabric)) {
        erase_where(group.nodes,
                    [&](const std::string& node) { return !slurm_nodes.empty() && unplaced.erase(node) == 0; });
        if (group.nodes.empty()) continue;
        names.push_back(fmt::format("group{}", names.size() + 1));
        // The full stop keeps a backslash in a switch's name from continuing the line.
        text += fmt::format("# On {}.\nSwitchName={} Nodes={}\n", list_of(group.leaf_names(fabric), "and"),
                            names.back(), compress_names(group.nodes));
    }
    if (!unplaced.empty()) {
        names.emplace_back("unplaced");
        text += "# These were seen on no leaf. Slurm would keep a node that has no switch from jobs with others.\n";
        text += "SwitchName=unplaced Nodes=" + compress_names({unplaced.begin(), unplaced.end()}) + "\n";
    }
    return text + "SwitchName=top Switches=" + compress_names(names) + "\n";
}

}  // namespace ibcheck::fabric
