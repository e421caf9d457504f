#pragma once

#include <utility>

namespace ibcheck {
inline namespace base {

// Does something at the end of a scope, even one that an exception ends.
template <class Work>
class Finally {
  public:
    explicit Finally(Work work) : work_(std::move(work)) {}
    Finally(const Finally&) = delete;
    Finally& operator=(const Finally&) = delete;
    ~Finally() { work_(); }

  private:
    Work work_;
};

}  // namespace base
}  // namespace ibcheck
