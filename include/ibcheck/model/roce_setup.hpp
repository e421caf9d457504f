// How a RoCE port's interface is set up, which should be the same as on its neighbours.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace ibcheck {
inline namespace model {

// What data centre bridging (DCB) says of one physical interface.
struct DcbSetup {
    std::string leg;              // its name, if it is in a bond
    std::optional<unsigned> pfc;  // a bit for each priority that has it on
    // The priority of each of the 64 DSCP values as a digit, or '-' for none. Empty if the adapter trusts PCP instead.
    std::string dscp;
};

template <class Visit>
void fields(Visit& visit, DcbSetup& setup) {
    visit.sparse("leg", setup.leg);
    visit.sparse("pfc", setup.pfc);
    visit("dscp", setup.dscp);
}

struct RoceSetup {
    unsigned mtu = 0;           // the interface's, or 0 if that is not known
    std::vector<DcbSetup> dcb;  // of those legs whose driver tells
};

template <class Visit>
void fields(Visit& visit, RoceSetup& setup) {
    visit("mtu", setup.mtu);
    visit.sparse("dcb", setup.dcb);
}

}  // namespace model
}  // namespace ibcheck
