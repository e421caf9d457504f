// What a NodeDescription says of a switch or a host.
#include <re2/re2.h>

#include "ibcheck/fabric/fabric.hpp"
#include "ibcheck/observe/mad/survey.hpp"

namespace ibcheck::fabric {
namespace {

// A managed switch says "MF0;leaf1:MQM8700/U1". A chip of a director adds its slot: "MF0;core:MCS8500/L17/U2".
std::string switch_name_in(const std::string& description) {
    static const RE2 managed(R"(MF\d+;([^:]+):[^/]*(?:(/[LS]\d+(?:/U\d+)?)|/.*)?)", RE2::Latin1);
    std::string name;
    std::string slot;
    return RE2::FullMatch(description, managed, &name, &slot) ? name + slot : description;
}

// rdma-ndd writes "host device". Until it does, the description is the firmware's, and names the model.
bool name_adapter(Device& device, const std::string& description) {
    static const RE2 of_host(R"((\w[\w-]*)(?:\.[\w.-]*)?(?:\s+\(?([\w-]*\d[\w-]*)\)?(?:\s.*)?)?)", RE2::Latin1);
    static const RE2 of_nobody(R"((?i)localhost\b.*|MT\d+ .*|.*Mellanox Technologies.*)", RE2::Latin1);
    return !RE2::FullMatch(description, of_nobody) &&
           RE2::FullMatch(description, of_host, &device.name, &device.adapter);
}

}  // namespace

void name_devices(Fabric& fabric, const std::string& name_map) {
    const std::map<uint64_t, std::string> mapped = mad::parse_name_map(name_map);
    std::map<std::string, size_t> bearers;
    for (Device& device : fabric.devices) {
        if (device.kind == Device::Kind::Unknown || !device.name.empty()) continue;
        const auto listed = mapped.find(parse_unsigned(device.guid, 16).value_or(0));
        if (device.is_adapter()) {
            if (!name_adapter(device, device.description) && listed != mapped.end())
                name_adapter(device, listed->second);
            continue;
        }
        device.name = listed != mapped.end() ? listed->second : switch_name_in(device.description);
        ++bearers[device.name];
    }
    // Unmanaged switches all have the same description.
    for (Device& device : fabric.devices) {
        if (device.is_adapter() || (bearers[device.name] <= 1 && !device.name.empty())) continue;
        device.name = device.name.empty() ? device.guid : device.name + " (" + device.guid + ")";
    }
}

}  // namespace ibcheck::fabric
