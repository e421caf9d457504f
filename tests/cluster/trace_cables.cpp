// trace_cables LID SWITCH_GUID SWITCH_LID: what a follow-up on this node's one port would name, after a failure with
// the port at that LID, which hangs on that switch. It prints the ends of each cable, as one line of JSON.
#include <iostream>

#include "ibcheck/base/json.hpp"
#include "ibcheck/observe/mad/trace.hpp"
#include "ibcheck/observe/sysfs/observe.hpp"

int main(int argc, char** argv) {
    using namespace ibcheck;
    if (argc != 4) return 2;
    const auto number = [&](int place) { return static_cast<unsigned>(parse_unsigned(argv[place]).value_or(0)); };
    const Port port = sysfs::observe_ports(sysfs::Tree()).ports.at(0);
    const auto agent = mad::open_agent(port);
    if (!agent) return 1;
    const Cable peer{.lid = number(1), .switch_guid = argv[2]};
    for (const mad::BadCable& cable : mad::find_bad_cables(**agent, port.lid, peer, number(3)))
        std::cout << json_line(to_json(std::vector{cable.near, cable.far})) << "\n";
    return 0;
}
