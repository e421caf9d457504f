// Loaded with LD_PRELOAD: every caller and every agent seems to be of another, incompatible release.
#include <dlfcn.h>
#include <sys/socket.h>

#include <string>
#include <string_view>

#include "../../../include/ibcheck/rpc/version.h"

extern "C" ssize_t recv(int fd, void* buf, size_t n, int flags) {
    static const auto real = reinterpret_cast<decltype(&recv)>(dlsym(RTLD_NEXT, "recv"));
    static const std::string mark = "\"protocol\":" + std::to_string(IBCHECK_PROTOCOL);
    const ssize_t length = real(fd, buf, n, flags);
    auto* text = static_cast<char*>(buf);
    const size_t at = std::string_view(text, length > 0 ? static_cast<size_t>(length) : 0).find(mark);
    if (at != std::string_view::npos) text[at + mark.size() - 1] ^= 1;  // another digit
    return length;
}
