#pragma once

#include "ibcheck/model/fault.hpp"

namespace ibcheck::judge {

struct Conviction {
    Finding finding;
    // False if the port is cut off from all that were asked, and the fabric has nodes that were not. That proves
    // nothing.
    bool complete = true;
    Poll poll;  // whether the neighbours that took part are cut off too
};

}  // namespace ibcheck::judge
