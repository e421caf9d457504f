#pragma once

#include <algorithm>
#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace ibcheck {
inline namespace base {

using Seconds = std::chrono::duration<double>;
using WallTime = std::chrono::time_point<std::chrono::system_clock, std::chrono::seconds>;

WallTime wall_now();

// 2026-03-02T10:00:01Z
std::string iso_time(WallTime time);

// A date, with or without a time after "T" or a space. It is local time unless "Z" or an offset follows.
std::optional<WallTime> parse_time(std::string_view text);

// 40s, 12m, 3h, 7d
std::string brief(Seconds span);

// A moment on the monotonic clock by which something must be over.
class Deadline {
  public:
    using Clock = std::chrono::steady_clock;

    // One that has long passed.
    Deadline() = default;
    static Deadline in(Seconds span) { return Deadline(Clock::now()) + span; }

    Deadline operator+(Seconds span) const { return Deadline(at_ + std::chrono::duration_cast<Clock::duration>(span)); }
    Deadline operator-(Seconds span) const { return *this + -span; }
    // This deadline, or `span` from now if that comes first.
    Deadline within(Seconds span) const { return left() < span ? *this : in(span); }

    Deadline or_earlier(Deadline other) const { return at_ < other.at_ ? *this : other; }

    // For work on a thread that is given up at this deadline, so that the work can still say that its time ran out.
    Deadline a_little_earlier() const { return *this - std::min(left() / 10, Seconds(0.2)); }

    Clock::time_point at() const { return at_; }
    Seconds left() const { return passed() ? Seconds(0) : Seconds(at_ - Clock::now()); }
    Seconds since() const { return Clock::now() - at_; }
    bool passed() const { return Clock::now() >= at_; }
    int poll_timeout() const { return static_cast<int>(std::chrono::ceil<std::chrono::milliseconds>(left()).count()); }

  private:
    explicit Deadline(Clock::time_point at) : at_(at) {}
    Clock::time_point at_;
};

void sleep_until(Deadline deadline);

}  // namespace base
}  // namespace ibcheck
