// Loaded with LD_PRELOAD: notes each management packet that a program sends, in the file that PACKET_LOG names.
#include <arpa/inet.h>
#include <dlfcn.h>
#include <infiniband/umad.h>
#include <infiniband/umad_types.h>

#include <cstdlib>
#include <fstream>
#include <string_view>

// ibsim has ten places for programs, and a child that the agent kills would never give its place back.
__attribute__((constructor)) static void spare_children(int argc, char** argv) {
    if (argc > 1 && std::string_view(argv[1]) == "agent") unsetenv("LD_PRELOAD");
}

extern "C" int umad_send(int portid, int agentid, void* umad, int length, int timeout_ms, int retries) {
    static const auto real = reinterpret_cast<decltype(&umad_send)>(dlsym(RTLD_NEXT, "umad_send"));
    if (const char* path = std::getenv("PACKET_LOG")) {
        const auto& header = *static_cast<umad_hdr*>(umad_get_mad(umad));
        std::ofstream(path, std::ios::app)
            << +header.mgmt_class << " " << +header.method << " " << ntohs(header.attr_id) << " "
            << ntohs(umad_get_mad_addr(umad)->lid) << " " << umad_get_pkey(umad) << "\n";
    }
    return real(portid, agentid, umad, length, timeout_ms, retries);
}
