// Loaded with LD_PRELOAD, to stop a process at a chosen point.
//
// STALL_RPC=N: the Nth connection of a process to slurmctld makes /tmp/stalled, and waits until that file is removed.
// STALL_DNS: looking up a name, unlike an address, never ends.
// SIGNAL=N and SIGNAL_AT=TEXT: the process gives itself that signal instead of sending a message that holds the text.
#include <arpa/inet.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <netdb.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <string_view>

extern "C" int connect(int fd, const sockaddr* addr, socklen_t len) {
    static const auto real = reinterpret_cast<decltype(&connect)>(dlsym(RTLD_NEXT, "connect"));
    static std::atomic<long> calls{0};
    const char* wanted = std::getenv("STALL_RPC");
    const bool to_controller =
        addr->sa_family == AF_INET && ntohs(reinterpret_cast<const sockaddr_in*>(addr)->sin_port) == 6817;
    if (wanted != nullptr && to_controller && ++calls == std::strtol(wanted, nullptr, 10)) {
        close(creat("/tmp/stalled", 0644));
        while (access("/tmp/stalled", F_OK) == 0) usleep(10'000);
    }
    return real(fd, addr, len);
}

extern "C" int getaddrinfo(const char* name, const char* service, const addrinfo* req, addrinfo** pai) {
    static const auto real = reinterpret_cast<decltype(&getaddrinfo)>(dlsym(RTLD_NEXT, "getaddrinfo"));
    in_addr address{};
    while (std::getenv("STALL_DNS") != nullptr && (req->ai_flags & AI_NUMERICHOST) == 0 &&
           inet_aton(name, &address) == 0)
        pause();
    return real(name, service, req, pai);
}

extern "C" ssize_t send(int fd, const void* buf, size_t n, int flags) {
    static const auto real = reinterpret_cast<decltype(&send)>(dlsym(RTLD_NEXT, "send"));
    const char* text = std::getenv("SIGNAL_AT");
    const char* number = std::getenv("SIGNAL");
    const std::string_view message(static_cast<const char*>(buf), n);
    if (text != nullptr && number != nullptr && message.find(text) != std::string_view::npos)
        raise(static_cast<int>(std::strtol(number, nullptr, 10)));
    return real(fd, buf, n, flags);
}
