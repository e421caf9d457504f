#include <fmt/core.h>

#include <algorithm>

#include "ibcheck/judge/stack.hpp"

namespace ibcheck::judge {
namespace {

// 5.8-4.1.5 is of the series 5.8 and has the build 4.1.5.
struct Release {
    std::vector<uint64_t> series, build;

    // A bundle has a fourth number that its modules lack.
    bool same_build(const Release& other) const {
        const auto length = static_cast<ptrdiff_t>(std::min({build.size(), other.build.size(), size_t{3}}));
        return series == other.series && std::equal(build.begin(), build.begin() + length, other.build.begin());
    }
};

std::vector<uint64_t> numbers_of(const std::string& text) {
    std::vector<uint64_t> numbers;
    for (const std::string& piece : split(text, ".")) {
        const std::optional<uint64_t> number = parse_unsigned(piece);
        if (!number) break;
        numbers.push_back(*number);
    }
    return numbers;
}

// Nothing for an inbox constant such as 5.0-0, or a kernel release.
std::optional<Release> parse_release(const std::string& text) {
    const std::vector<std::string> parts = split(text, "- ");
    for (size_t i = 0; i + 1 < parts.size(); ++i) {
        const Release release{numbers_of(parts[i]), numbers_of(parts[i + 1])};
        if (release.series.size() == 2 && release.build.size() >= 3) return release;
    }
    return std::nullopt;
}

// The modules that must come from one build: the core, and Mellanox's drivers where their ports count.
struct Origins {
    std::vector<std::string> vendor, inbox;
    std::string version;    // of the vendor's driver
    bool compat = false;    // an OFED compatibility module is loaded
    bool mellanox = false;  // such ports count
};

Origins origins_of(const Snapshot& snapshot) {
    Origins origins;
    std::vector<std::string> wanted{"ib_core", "ib_uverbs"};
    for (const Port& port : snapshot.ports) {
        if (!port.checked || !starts_with(port.adapter.driver, "mlx")) continue;
        wanted.insert(wanted.end(),
                      {port.adapter.driver.substr(0, 4) + "_core", port.adapter.driver.substr(0, 4) + "_ib"});
        origins.mellanox = true;
    }
    const std::vector<Module> modules = snapshot.stack.modules.value_or(std::vector<Module>());
    bool taint_tells = true;
    for (const Module& module : modules) {
        if (module.name != "mlx_compat" && module.name != "compat") continue;
        origins.compat = true;
        taint_tells = module.out_of_tree.value_or(false);  // no kernel ships it, so an untainted one means no flags
    }
    for (const Module& module : modules) {
        if (std::count(wanted.begin(), wanted.end(), module.name) == 0) continue;
        const bool flagged = taint_tells && module.out_of_tree.has_value();
        if (!flagged && module.path.empty() && !origins.compat) continue;
        const bool vendor = flagged ? *module.out_of_tree : !starts_with(module.path, "kernel/");
        (vendor ? origins.vendor : origins.inbox).push_back(module.name);
        if (vendor && (origins.version.empty() || ends_with(module.name, "_core")) && parse_release(module.version))
            origins.version = module.version;
    }
    return origins;
}

std::string describe_modules(const Origins& origins, const Stack& stack) {
    const std::string version = origins.version.empty() ? "" : " " + origins.version;
    if (origins.vendor.empty())
        return origins.inbox.empty() ? "unknown modules" : "inbox modules of kernel " + stack.kernel;
    if (origins.inbox.empty()) return "vendor modules" + version;
    return fmt::format("vendor {}{} and inbox {} of kernel {}", join(origins.vendor, ","), version,
                       join(origins.inbox, ","), stack.kernel);
}

std::optional<Finding> judge_versions(const Snapshot& snapshot, const Origins& origins) {
    const Stack& stack = snapshot.stack;
    const std::optional<Release> userland = parse_release(stack.ofed);
    const std::optional<Release> modules = parse_release(origins.version);
    if (!userland) return std::nullopt;  // classic OFED's drivers keep versions of their own
    if (!modules) return code::check_skipped("the vendor modules give no release to compare with " + stack.ofed);
    const std::optional<Release> stated = parse_release(stack.ofed_modules);
    if (userland->same_build(*modules) || (stated && stated->same_build(*modules))) return std::nullopt;
    const Code& kind = userland->series == modules->series ? code::stack_skew : code::stack_mismatch;
    return kind(describe_stack(snapshot), "modules of the same release");
}

}  // namespace

std::string describe_stack(const Snapshot& snapshot) {
    const Stack& stack = snapshot.stack;
    return (stack.ofed.empty() ? "inbox userland" : stack.ofed) + " on " +
           describe_modules(origins_of(snapshot), stack);
}

Findings judge_release(const Snapshot& snapshot) {
    const Stack& stack = snapshot.stack;
    if (!any_in(snapshot.ports, [](const Port& port) { return port.checked; })) return {};
    if (!stack.modules) return {code::check_skipped("sys/module cannot be read, so the OFED release was not compared")};
    const Origins origins = origins_of(snapshot);
    // Other makers replace single modules, and a site may patch one: that is no broken OFED.
    const bool mixed = !origins.vendor.empty() && !origins.inbox.empty();
    if (mixed && origins.mellanox && (origins.compat || !origins.version.empty()))
        return {code::stack_mismatch(describe_stack(snapshot), "modules from one source")};
    if (stack.ofed_unreadable) return {code::check_skipped("ofed_info names no release that is known here")};
    if (stack.ofed.empty()) return {};
    if (origins.vendor.empty() && origins.inbox.empty())
        return {code::check_skipped("nothing says where the RDMA modules came from")};
    if (origins.vendor.empty()) return {code::stack_mismatch(describe_stack(snapshot), "that release's own modules")};
    const std::optional<Finding> finding = judge_versions(snapshot, origins);
    return finding ? Findings{*finding} : Findings{};
}

}  // namespace ibcheck::judge
