// A log as one run of words with single spaces between them, so that a message reads the same however it was
// wrapped, quoted, prefixed or coloured.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace ibcheck::explain {

class Flow {
  public:
    struct Line {
        size_t start;
        uint64_t number;
        std::string prefix;
    };

    void append(std::string_view bytes);
    void close();
    // Drops the text before `offset`; later offsets fall by as much.
    void forget(size_t offset);

    // What is certain: the last line waits until its prefix is known.
    std::string_view text() const { return {buffer_.data(), line_is_listed_ ? size_ : line_start_}; }
    const Line& line_at(size_t offset) const;
    // Where the line that holds `offset` ends.
    size_t end_of_line(size_t offset) const;

  private:
    enum class Escape { none, begun, parameters };

    void take(unsigned char byte);
    bool swallowed_by_escape(unsigned char byte);
    void add_space();
    void list_line();
    void end_line();

    std::vector<char> buffer_;
    size_t size_ = 0, line_start_ = 0;
    bool line_is_listed_ = false;
    uint64_t number_ = 1;
    Escape escape_ = Escape::none;
    std::vector<Line> lines_;
    mutable size_t last_found_ = 0;  // look-ups come nearly in order
};

}  // namespace ibcheck::explain
