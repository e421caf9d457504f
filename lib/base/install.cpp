#include "ibcheck/base/install.hpp"

#include "ibcheck/base/file.hpp"

namespace ibcheck {
inline namespace base {
namespace {

std::string from_program(const std::string& step) {
    std::error_code ignored;
    return (fs::read_symlink("/proc/self/exe", ignored).parent_path() / step).lexically_normal();
}

}  // namespace

std::string release_text() {
    return IBCHECK_VERSION " (built for Slurm " IBCHECK_SLURM_RELEASE ")";
}

std::string command_path() {
    return from_program("ibcheck");
}

// Beside the program in a build folder, and at a known step from it once installed.
std::string module_path(const std::string& name) {
    const std::string built = from_program("../lib/" + name);
    return may_exist(built) ? built : from_program(BIN_TO_MODULE "/" + name);
}

std::string entry_point_path(const std::string& name) {
    return from_program(BIN_TO_LIBEXEC "/" + name);
}

}  // namespace base
}  // namespace ibcheck
