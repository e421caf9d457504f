// Turns the bytes of one log into events, in order.
#pragma once

#include "anchors.hpp"
#include "flow.hpp"
#include "recent.hpp"

namespace ibcheck::explain {

class LogReader {
  public:
    LogReader(size_t file, Recent::Sink sink);

    void feed(std::string_view bytes);
    void close();

  private:
    void read_until(size_t limit);
    size_t bound_of(size_t hit) const;
    void read_message(size_t hit);

    size_t file_;
    Flow flow_;
    Recent recent_;
    std::vector<Hit> hits_;
    size_t searched_ = 0;  // anchors before this were tried
    size_t taken_ = 0;     // text before this belongs to earlier messages
    bool openib_is_unused_ = false;
};

}  // namespace ibcheck::explain
