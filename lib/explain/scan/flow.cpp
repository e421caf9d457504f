#include "flow.hpp"

#include <cstring>

#include "prefix.hpp"

namespace ibcheck::explain {
namespace {

constexpr size_t enough_for_prefix = 256;
constexpr unsigned char escape = 0x1b;
// The bytes of a no-break space, with which mail programs keep columns.
constexpr unsigned char no_break_first = 0xc2, no_break_second = 0xa0;

}  // namespace

void Flow::append(std::string_view bytes) {
    if (buffer_.size() <= size_ + bytes.size()) buffer_.resize(size_ + bytes.size() + 1);
    for (const char letter : bytes) {
        const auto byte = static_cast<unsigned char>(letter);
        if (escape_ == Escape::none || !swallowed_by_escape(byte)) take(byte);
    }
    if (!line_is_listed_ && size_ - line_start_ > enough_for_prefix) list_line();
}

void Flow::take(unsigned char byte) {
    const bool ends_no_break_space = byte == no_break_second && size_ > line_start_ &&
                                     static_cast<unsigned char>(buffer_[size_ - 1]) == no_break_first;
    if (ends_no_break_space) {
        --size_;
        add_space();
    } else if (byte > ' ') {
        buffer_[size_++] = static_cast<char>(byte);
    } else if (byte == '\n' || byte == '\r') {
        end_line();
        if (byte == '\n') ++number_;  // as grep -n counts
    } else if (byte == escape) {
        escape_ = Escape::begun;
    } else if (byte != 0) {  // without its zeros, UTF-16 reads as ASCII
        add_space();
    }
}

bool Flow::swallowed_by_escape(unsigned char byte) {
    if (byte == 0) return true;
    const bool goes_on = escape_ == Escape::begun ? byte == '[' || byte == '(' : byte >= '0' && byte <= '?';
    const bool ends = escape_ == Escape::parameters && byte >= '@' && byte <= '~';
    escape_ = goes_on ? Escape::parameters : Escape::none;
    return goes_on || ends;
}

void Flow::add_space() {
    if (size_ > 0 && buffer_[size_ - 1] != ' ') buffer_[size_++] = ' ';
}

void Flow::list_line() {
    char* const line = buffer_.data() + line_start_;
    const size_t length = size_ - line_start_;
    const size_t prefix = prefix_length({line, length});
    line_is_listed_ = true;
    size_ -= prefix;
    if (prefix == length) return;
    lines_.push_back({line_start_, number_});
    if (prefix == 0) return;
    lines_.back().prefix.assign(line, prefix);
    std::memmove(line, line + prefix, length - prefix);
}

void Flow::end_line() {
    add_space();
    if (!line_is_listed_ && size_ > line_start_) list_line();
    line_start_ = size_;
    line_is_listed_ = false;
}

void Flow::close() {
    append("\n");
}

void Flow::forget(size_t offset) {
    lines_.erase(lines_.begin(), lines_.begin() + (&line_at(offset) - lines_.data()));
    last_found_ = 0;
    const auto lower = [offset](size_t& position) { position = position > offset ? position - offset : 0; };
    for (Line& line : lines_) lower(line.start);
    lower(line_start_);
    lower(size_);
    std::memmove(buffer_.data(), buffer_.data() + offset, size_);
}

const Flow::Line& Flow::line_at(size_t offset) const {
    while (last_found_ > 0 && lines_[last_found_].start > offset) --last_found_;
    while (last_found_ + 1 < lines_.size() && lines_[last_found_ + 1].start <= offset) ++last_found_;
    return lines_[last_found_];
}

size_t Flow::end_of_line(size_t offset) const {
    const Line* const line = &line_at(offset);
    return line == &lines_.back() ? text().size() : line[1].start;
}

}  // namespace ibcheck::explain
