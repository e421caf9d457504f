#include "locator.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include <set>

namespace ibcheck::fabric {

Locator::Locator(const Fabric& fabric) : fabric_(fabric) {
    for (size_t i = 0; i < fabric.devices.size(); ++i) {
        const Device& device = fabric.devices[i];
        std::set<std::string> names{lower(device.name), lower(device.guid)};
        // Slurm's name for a host may not be the one that its adapters tell.
        if (!device.name.empty() && !ends_with(device.name, "(" + device.guid + ")")) {
            names.insert(lower(device.description));
            if (device.is_adapter()) names.insert(lower(device.description.substr(0, device.description.find(' '))));
        }
        names.erase("");
        for (const std::string& name : names) by_name_[name].push_back(i);
    }
}

std::vector<size_t> Locator::named(const std::string& name) const {
    const std::optional<uint64_t> guid = name.size() > 12 ? parse_unsigned(name, 16) : std::nullopt;
    const std::string without_domain = name.substr(0, name.find('.'));
    for (const std::string& form : {name, guid ? fmt::format("0x{:016x}", *guid) : name, without_domain}) {
        if (const auto found = by_name_.find(lower(form)); found != by_name_.end()) return found->second;
    }
    return {};
}

// A part that was replaced keeps its name, and one that was renamed keeps its GUID.
std::vector<size_t> Locator::same_device(const Device& dumped) const {
    const auto is_in_its_host = [&](size_t device) {
        const std::vector<size_t> own = named(dumped.name);
        const bool is_nameless = own.empty() || fabric_.devices[device].name.empty();
        return !dumped.is_adapter() || is_nameless || std::count(own.begin(), own.end(), device) > 0;
    };
    std::vector<size_t> by_guid = filtered(named(dumped.guid), is_in_its_host);
    if (!by_guid.empty()) return by_guid;
    return filtered(named(dumped.name), [&](size_t index) {
        const Device& device = fabric_.devices[index];
        return device.kind == dumped.kind &&
               (device.adapter == dumped.adapter || device.description == dumped.description);
    });
}

// People write mlx5_0, mlx5_0:1, mlx5_0/P1 or "n1 mlx5_0". Anything else, such as a slot's number, stands for any port.
Located Locator::port_of_host(const std::vector<size_t>& adapters, const std::string& port) const {
    static const RE2 form(R"((?:\S+ )??([\w-]+)(?:[:/ ] ?(?i:port ?|p)?(\d+))?)", RE2::Latin1);
    std::string adapter;
    std::string number;
    RE2::FullMatch(port, form, &adapter, &number);
    const std::vector<size_t> meant = filtered(adapters, [&](size_t index) {
        const Device& device = fabric_.devices[index];
        return !adapter.empty() && (same_word(device.adapter, adapter) || ends_with(device.description, " " + adapter));
    });
    if (meant.empty()) return {adapters, "", true};
    return {meant, number, true};
}

Result<Located> Locator::locate(const Device& planned, const std::string& port) const {
    if (planned.kind != Device::Kind::Unknown) return Located{same_device(planned), port, planned.is_adapter()};
    const std::vector<size_t> devices = named(planned.name);
    if (devices.empty()) return Located{};
    const Device& device = fabric_.devices[devices[0]];
    if (device.is_adapter()) return port_of_host(devices, port);
    if (port.empty()) return Error{"the port of the switch " + device.text() + " is not given"};
    if (!device.partial && !parse_unsigned(port))
        return Error{fmt::format("{} has no port {}; give the number that iblinkinfo shows", device.text(), port)};
    return Located{devices, port, false};
}

}  // namespace ibcheck::fabric
