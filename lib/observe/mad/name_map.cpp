#include "ibcheck/base/file.hpp"
#include "ibcheck/observe/mad/survey.hpp"

namespace ibcheck::mad {

Result<std::string> read_name_map(const std::string& path) {
    // Where Enterprise Linux, Debian and MLNX_OFED keep it.
    const std::vector<std::string> usual{"/etc/rdma/ib-node-name-map", "/etc/opensm/ib-node-name-map",
                                         "/etc/infiniband-diags/ib-node-name-map"};
    constexpr size_t limit = 16U << 20U;
    if (!path.empty()) return read_file(path, limit);
    for (const std::string& one : usual) {
        if (Result<std::string> map = read_file(one, limit)) return map;
    }
    return Error{"there is no node name map"};
}

std::map<uint64_t, std::string> parse_name_map(const std::string& map) {
    std::map<uint64_t, std::string> names;
    for (const std::string& line : split(starts_with(map, "\xef\xbb\xbf") ? map.substr(3) : map, "\r\n")) {
        const std::string_view text = trim(line);
        const size_t blank = std::min(text.find_first_of(" \t\""), text.size());
        const std::optional<uint64_t> listed = parse_unsigned(text.substr(0, blank), 16);
        std::string_view name = trim(text.substr(blank));
        name = starts_with(name, "\"") ? name.substr(1, name.find('"', 1) - 1) : trim(name.substr(0, name.find('#')));
        if (listed && !name.empty()) names[*listed] = printable(name);
    }
    return names;
}

std::string mapped_name(const std::string& map, const std::string& guid, const std::string& otherwise) {
    const std::map<uint64_t, std::string> names = parse_name_map(map);
    const std::optional<uint64_t> wanted = parse_unsigned(guid, 16);
    const auto found = wanted ? names.find(*wanted) : names.end();
    return found == names.end() ? otherwise : found->second;
}

void apply_name_map(std::vector<Port>& ports, const std::string& map) {
    for (Port& port : ports) {
        if (port.neighbour) port.neighbour->name = mapped_name(map, port.neighbour->guid, port.neighbour->name);
    }
}

}  // namespace ibcheck::mad
