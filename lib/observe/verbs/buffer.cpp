#include "buffer.hpp"

#include <linux/mempolicy.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>

#include "ibcheck/observe/verbs/exchange.hpp"

namespace ibcheck::verbs {
namespace {

std::atomic<uint64_t> bytes_mapped{0}, bytes_allowed{UINT64_MAX};

}  // namespace

void limit_buffers(uint64_t bytes) {
    bytes_allowed = bytes;
}

void Unmap::operator()(uint32_t* words) const {
    munmap(words, bytes);
    bytes_mapped -= bytes;
}

Buffer map_buffer(size_t bytes, int numa_node) {
    void* memory = MAP_FAILED;
    errno = ENOMEM;
    if ((bytes_mapped += bytes) <= bytes_allowed)
        memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) {
        bytes_mapped -= bytes;
        return nullptr;
    }
    std::array<uint64_t, 16> nodes{};
    if (const auto node = static_cast<size_t>(numa_node); numa_node >= 0 && node < 64 * nodes.size()) {
        nodes.at(node / 64) = uint64_t{1} << node % 64;
        // glibc has no wrapper. If a cpuset forbids that node, the memory is only further away.
        (void)syscall(SYS_mbind, memory, bytes, MPOL_PREFERRED, nodes.data(), 64 * nodes.size() + 1, 0);
    }
    return Buffer(static_cast<uint32_t*>(memory), Unmap{bytes});
}

}  // namespace ibcheck::verbs
