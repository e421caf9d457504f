// Loaded with LD_PRELOAD: adds a byte to /var/log/usage for each message that the process sends on a socket.
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

extern "C" ssize_t send(int fd, const void* buf, size_t n, int flags) {
    static const auto real = reinterpret_cast<decltype(&send)>(dlsym(RTLD_NEXT, "send"));
    static const int log = open("/var/log/usage", O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0644);
    const ssize_t sent = real(fd, buf, n, flags);
    return sent > 0 && write(log, ".", 1) != 1 ? -1 : sent;
}
