// Lines that speak of RDMA and of trouble, whatever their format.
#pragma once

#include <string>
#include <string_view>

namespace ibcheck::explain {

bool looks_related(std::string_view line);
bool same_but_digits(std::string_view a, std::string_view b);

}  // namespace ibcheck::explain
