#include "ibcheck/base/result.hpp"

#include <system_error>

namespace ibcheck {
inline namespace base {

Error system_error(const std::string& what, int number) {
    return {what + ": " + std::generic_category().message(number)};
}

}  // namespace base
}  // namespace ibcheck
