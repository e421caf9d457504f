#include "device_name.hpp"

#include <fmt/core.h>

#include <array>

#include "ibcheck/base/lists.hpp"
#include "ibcheck/base/text.hpp"

namespace ibcheck::config {
namespace {

// What the kernel's drivers put before a device's number.
constexpr std::array<std::string_view, 9> stems{"mlx5_", "mlx4_", "hfi1_", "hfi2_", "bnxt_re",
                                                "irdma", "qib",   "mthca", "efa_"};

Error write_instead(const char* mistake, const std::string& spelling) {
    return {fmt::format("{}; write Ports={}, or leave Ports out to check every port", mistake, spelling)};
}

bool is_plain(char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_' || letter == '-' || letter == '.';
}

// A driver's name in any letter case, alone or with numbers after it.
Status check_after_stem(const std::string& name, const std::string& stem) {
    const std::string small = lower(name);
    if (small == stem || small + "_" == stem)
        return write_instead("a prefix does not stand for several devices here", stem + "[0-3]");
    if (!starts_with(small, stem)) return {};
    const std::string rest = small.substr(stem.size());
    const std::vector<std::string> numbers = split(rest, "-.");
    if (numbers.size() == 2 && parse_unsigned(numbers[0]) && parse_unsigned(numbers[1])) {
        return contains(rest, "-") ? write_instead("a range needs brackets", fmt::format("{}[{}]", stem, rest))
                                   : write_instead("the port follows a colon", stem + join(numbers, ":"));
    }
    return small != name && parse_unsigned(rest) ? write_instead("device names are in lower case", small) : Status{};
}

}  // namespace

Status check_device_name(const std::string& name) {
    const std::string example = "mlx5_[0-3]";
    if (starts_with(name, "^")) return write_instead("name the ports to check, not those to leave out", example);
    if (const size_t at = name.find_first_of("*?"); at != std::string::npos) {
        const std::string stem = name.substr(0, at);
        return write_instead("a wildcard names no device", ends_with(stem, "_") ? stem + "[0-3]" : example);
    }
    if (const std::vector<std::string> parts = split(name, "/"); parts.size() == 2 && parse_unsigned(parts[1]))
        return write_instead("the port follows a colon", join(parts, ":"));
    if (!all_in(name, is_plain))
        return write_instead("a device's name has only letters, digits, '_', '-' and '.'", "mlx5_0,mlx5_[2-3]:1");
    if (contains({"all", "any", "auto", "default", "none", "yes", "no", "mlx"}, lower(name)) || parse_unsigned(name))
        return write_instead("that is not the name of a device", example);
    for (const std::string_view stem : stems) {
        if (Status fine = check_after_stem(name, std::string(stem)); !fine) return fine;
    }
    return {};
}

}  // namespace ibcheck::config
