// Enumerations as they are spelt in the configuration and in JSON. Each has a `names()` overload beside it, which
// lists its values in order.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "ibcheck/base/text.hpp"

namespace ibcheck {
inline namespace base {

template <class Enum>
std::string name_of(Enum value) {
    return names(value).at(static_cast<size_t>(value));
}

template <class Enum>
std::optional<Enum> from_name(std::string_view name) {
    const auto all = names(Enum{});
    for (size_t i = 0; i < all.size(); ++i) {
        if (same_word(all[i], name)) return static_cast<Enum>(i);
    }
    return std::nullopt;
}

}  // namespace base
}  // namespace ibcheck
