// How a RoCE port's interface is set up, which should be the same as on its neighbours.
#pragma once

namespace ibcheck {
inline namespace model {

struct RoceSetup {
    unsigned mtu = 0;  // the interface's
};

template <class Visit>
void fields(Visit& visit, RoceSetup& setup) {
    visit("mtu", setup.mtu);
}

}  // namespace model
}  // namespace ibcheck
