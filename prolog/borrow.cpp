#include "borrow.hpp"

namespace ibcheck::prolog {

std::vector<std::string> choose_witnesses(const std::string& suspect, const FollowUp& failure,
                                          const std::vector<slurm::NodeStatus>& nodes, const config::Config& config) {
    constexpr size_t wanted = 4;
    // Nodes that are numbered further apart than this rarely share a switch.
    constexpr ptrdiff_t reach = 64, close = 4;
    const auto own = std::find_if(nodes.begin(), nodes.end(), [&](const auto& node) { return node.name == suspect; });
    if (own == nodes.end()) return {};
    const std::string leaf = config.resolve(suspect).switches[failure.port];
    std::multimap<std::tuple<bool, ptrdiff_t, bool, ptrdiff_t>, std::string> ranked;
    for (auto node = own - std::min(reach, own - nodes.begin()); node != nodes.end() && node - own <= reach; ++node) {
        const bool out =
            node->drained || node->down || node->maintenance || node->silent || node->powering_up || node->powered_down;
        if (out || node == own || node->name == failure.peer) continue;
        const config::Settings settings = config.resolve(node->name);
        if (settings.level < Level::Pairs || settings.launcher == Launcher::None) continue;
        const bool near = any_in(settings.switches, [&](const auto& entry) { return entry.second == leaf; });
        const ptrdiff_t distance = std::abs(node - own);
        ranked.emplace(std::tuple(!near, (distance - 1) / close, !node->idle, distance), node->name);
    }
    std::vector<std::string> chosen;
    for (auto entry = ranked.begin(); entry != ranked.end() && chosen.size() < wanted; ++entry)
        chosen.push_back(entry->second);
    return chosen;
}

}  // namespace ibcheck::prolog
