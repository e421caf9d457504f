#pragma once

#include <algorithm>
#include <vector>

namespace ibcheck {
inline namespace base {

// 0 of nothing.
inline double median_of(std::vector<double> values) {
    if (values.empty()) return 0;
    std::sort(values.begin(), values.end());
    return (values[values.size() / 2] + values[(values.size() - 1) / 2]) / 2;
}

}  // namespace base
}  // namespace ibcheck
