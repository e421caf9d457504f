#pragma once

#include <infiniband/verbs.h>

#include <memory>

namespace ibcheck::verbs {

template <auto release>
struct Releaser {
    template <class Object>
    void operator()(Object* object) const {
        release(object);
    }
};

// Owns one verbs object, so that the order of members is the order of teardown.
template <class Object, auto release>
using Handle = std::unique_ptr<Object, Releaser<release>>;

}  // namespace ibcheck::verbs
