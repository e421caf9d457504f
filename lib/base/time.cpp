#include "ibcheck/base/time.hpp"

#include <fmt/core.h>

#include <array>
#include <cstring>
#include <ctime>
#include <thread>

namespace ibcheck {
inline namespace base {

WallTime wall_now() {
    return std::chrono::time_point_cast<std::chrono::seconds>(std::chrono::system_clock::now());
}

std::string iso_time(WallTime time) {
    const std::time_t seconds = time.time_since_epoch().count();
    std::tm parts{};
    gmtime_r(&seconds, &parts);
    std::array<char, 40> text{};
    return {text.data(), std::strftime(text.data(), text.size(), "%Y-%m-%dT%H:%M:%SZ", &parts)};
}

std::optional<WallTime> parse_time(std::string_view text) {
    const std::string whole(text);
    std::tm parts{};
    const char* rest = strptime(whole.c_str(), "%Y-%m-%d", &parts);
    if (rest != nullptr && (*rest == 'T' || *rest == ' ')) rest = strptime(rest + 1, "%H:%M", &parts);
    if (rest != nullptr && *rest == ':') rest = strptime(rest + 1, "%S", &parts);
    if (rest == nullptr) return std::nullopt;
    if (*rest == '.') rest += 1 + std::strspn(rest + 1, "0123456789");
    if (*rest == '\0') {
        parts.tm_isdst = -1;
        return WallTime(std::chrono::seconds(std::mktime(&parts)));
    }
    rest = strptime(rest, "%z", &parts);
    if (rest == nullptr || *rest != '\0') return std::nullopt;
    const long offset = parts.tm_gmtoff;
    return WallTime(std::chrono::seconds(timegm(&parts) - offset));
}

std::string brief(Seconds span) {
    const double seconds = span.count();
    if (seconds < 90) return fmt::format("{:.0f}s", seconds);
    if (seconds < 3570) return fmt::format("{:.0f}m", seconds / 60);
    if (seconds < 48 * 3600) return fmt::format("{:.2g}h", seconds / 3600);
    return fmt::format("{:.0f}d", seconds / 86400);
}

void sleep_until(Deadline deadline) {
    std::this_thread::sleep_until(deadline.at());
}

}  // namespace base
}  // namespace ibcheck
