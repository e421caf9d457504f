// Holds the latest events back, because a message may be completed by a later line, with other ranks' lines between.
#pragma once

#include <functional>
#include <vector>

#include "format.hpp"

namespace ibcheck::explain {

class Recent {
  public:
    using Sink = std::function<void(const Event&)>;

    explicit Recent(Sink sink) : sink_(std::move(sink)) {}

    // The event to fill in before `commit`. It holds stale values.
    Event& draft() { return slots_[next_ % capacity].event; }
    void commit(const Format& format, std::string_view process);
    void flush();

  private:
    static constexpr size_t capacity = 256;
    struct Slot {
        Event event;
        const Format* format = nullptr;  // of its latest line
        size_t writer = 0;
    };

    bool join(const Format& format, size_t writer);

    Sink sink_;
    std::vector<Slot> slots_{capacity};
    size_t oldest_ = 1, next_ = 1;  // events count from 1, so that 0 is none
};

}  // namespace ibcheck::explain
