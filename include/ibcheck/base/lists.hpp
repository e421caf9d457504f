// Standard algorithms on a whole container.
#pragma once

#include <algorithm>
#include <iterator>
#include <vector>

namespace ibcheck {
inline namespace base {

template <class List, class Test>
bool any_in(const List& list, Test test) {
    return std::any_of(std::begin(list), std::end(list), test);
}

template <class List, class Test>
bool all_in(const List& list, Test test) {
    return std::all_of(std::begin(list), std::end(list), test);
}

template <class List, class Test>
size_t count_where(const List& list, Test test) {
    return static_cast<size_t>(std::count_if(std::begin(list), std::end(list), test));
}

template <class List, class Test>
void erase_where(List& list, Test test) {
    list.erase(std::remove_if(list.begin(), list.end(), test), list.end());
}

template <class List, class Test>
List filtered(const List& list, Test test) {
    List kept;
    std::copy_if(list.begin(), list.end(), std::back_inserter(kept), test);
    return kept;
}

template <class T>
void append(std::vector<T>& list, const std::vector<T>& more) {
    list.insert(list.end(), more.begin(), more.end());
}

// 0 for an empty list.
inline double median_of(std::vector<double> values) {
    std::sort(values.begin(), values.end());
    return values.empty() ? 0 : (values[values.size() / 2] + values[(values.size() - 1) / 2]) / 2;
}

}  // namespace base
}  // namespace ibcheck
