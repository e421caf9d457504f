// What mlx5 would ask of its firmware, by the driver's source. Where that says only "at least one", one is counted.
//
// FIRMWARE_US=N: a command takes N microseconds, and an adapter carries out one at a time.
// FIRMWARE_LOG=FILE: each is appended to the file, as "device purpose count".
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <map>
#include <mutex>
#include <thread>

#include "objects.hpp"

namespace strict {
namespace {

std::mutex& turn_at(const std::string& device) {
    // Never destroyed, because a thread may outlive main().
    static auto& mutex = *new std::mutex;
    static auto& turns = *new std::map<std::string, std::mutex>;
    const std::lock_guard lock(mutex);
    return turns[device];
}

}  // namespace

int really_open(int folder, const char* path, int flags, unsigned mode) {
    return static_cast<int>(syscall(SYS_openat, folder, path, flags, mode));
}

void command_firmware(const std::string& device, const char* purpose, int commands) {
    if (const char* log = std::getenv("FIRMWARE_LOG"))
        std::ofstream(log, std::ios::app) << device << " " << purpose << " " << commands << "\n";
    if (const char* cost = std::getenv("FIRMWARE_US")) {
        const std::lock_guard lock(turn_at(device));
        std::this_thread::sleep_for(std::chrono::microseconds(commands * std::strtol(cost, nullptr, 10)));
    }
}

std::string first_line(const std::string& path) {
    const int file = really_open(AT_FDCWD, path.c_str(), O_RDONLY | O_CLOEXEC, 0);
    if (file < 0) return "";
    std::array<char, 128> text{};
    const std::string line(text.data(),
                           static_cast<size_t>(std::max<ssize_t>(read(file, text.data(), text.size()), 0)));
    close(file);
    return line.substr(0, line.find('\n'));
}

std::string first_word(const std::string& path) {
    const std::string line = first_line(path);
    return line.substr(0, line.find(' '));
}

}  // namespace strict
