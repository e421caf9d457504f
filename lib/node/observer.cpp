#include "observer.hpp"

#include <algorithm>

#include "ibcheck/base/bounded.hpp"
#include "ibcheck/base/file.hpp"
#include "ibcheck/observe/mad/survey.hpp"

namespace ibcheck {
namespace {

// Where Enterprise Linux, Debian and MLNX_OFED keep it.
constexpr std::array name_maps{"/etc/rdma/ib-node-name-map", "/etc/opensm/ib-node-name-map",
                               "/etc/infiniband-diags/ib-node-name-map"};

Result<std::string> read_name_map(const std::string& configured) {
    Result<std::string> map = Error{};
    for (const std::string& path :
         configured.empty() ? std::vector<std::string>(name_maps.begin(), name_maps.end()) : std::vector{configured}) {
        if ((map = read_file(path, 16U << 20U))) break;
    }
    return map;
}

void name_neighbours(std::vector<Port>& ports, const CheckContext& context) {
    if (std::none_of(ports.begin(), ports.end(), [](const Port& port) { return port.neighbour.has_value(); })) return;
    const Result<std::string> map = call_on("the node name map", context.deadline.within(context.budget().file),
                                            [path = context.settings.node_name_map] { return read_name_map(path); });
    if (map) apply_name_map(ports, *map);
}

}  // namespace

Findings read_far_ends(std::vector<Port>& ports, std::map<std::string, FabricCache>& caches,
                       const CheckContext& context, bool ask) {
    const auto on_infiniband = [](const Port& port) {
        return port.checked && port.link_layer == LinkLayer::InfiniBand;
    };
    if (!context.settings.management_packets || std::none_of(ports.begin(), ports.end(), on_infiniband)) return {};
    Findings notes;
    if (ask) {
        auto answer = call_bounded(context.deadline.within(context.budget().management_packets), [ports, caches] {
            auto copy = std::tuple(ports, caches, Findings());
            std::get<2>(copy) = survey(std::get<0>(copy), std::get<1>(copy), wall_now(), open_agent);
            return copy;
        });
        if (answer) std::tie(ports, caches, notes) = std::move(*answer);
        if (!answer) notes.push_back(code::check_skipped("the management packets did not return"));
    }
    recall_fabric(ports, caches);
    name_neighbours(ports, context);
    return notes;
}

}  // namespace ibcheck
