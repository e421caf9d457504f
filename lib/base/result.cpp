#include "ibcheck/base/result.hpp"

#include <system_error>

namespace ibcheck {

Error system_error(const std::string& what, int number) {
    return {what + ": " + std::generic_category().message(number)};
}

}  // namespace ibcheck
