#include "ibcheck/observe/mad/survey.hpp"

namespace ibcheck::mad {

void apply_name_map(std::vector<Port>& ports, const std::string& map) {
    for (const std::string& line : split(starts_with(map, "\xef\xbb\xbf") ? map.substr(3) : map, "\r\n")) {
        const std::string_view text = trim(line);
        const size_t blank = std::min(text.find_first_of(" \t\""), text.size());
        const std::optional<uint64_t> guid = parse_unsigned(text.substr(0, blank), 16);
        std::string_view name = trim(text.substr(blank));
        name = starts_with(name, "\"") ? name.substr(1, name.find('"', 1) - 1) : trim(name.substr(0, name.find('#')));
        for (Port& port : ports) {
            if (guid && !name.empty() && port.neighbour && parse_unsigned(port.neighbour->guid, 16) == guid)
                port.neighbour->name = printable(name);
        }
    }
}

}  // namespace ibcheck::mad
