#include <arpa/inet.h>

#include <algorithm>

#include "causes.hpp"
#include "explain/scan/format.hpp"
#include "explain/scan/hosts.hpp"
#include "ibcheck/base/text.hpp"

namespace ibcheck::explain {
namespace {

// The log gives no netmask, so the usual ones stand in: /24 and /64.
bool share_subnet(std::string_view a, std::string_view b) {
    const bool v4 = is_ipv4(a);
    std::array<unsigned char, 16> first{}, second{};
    return inet_pton(v4 ? AF_INET : AF_INET6, std::string(a).c_str(), first.data()) == 1 &&
           inet_pton(v4 ? AF_INET : AF_INET6, std::string(b).c_str(), second.data()) == 1 &&
           std::equal(first.begin(), first.begin() + (v4 ? 3 : 8), second.begin());
}

// The step to RTR only looks up the next hop. Towards another subnet, its failure says nothing of the peer.
size_t read_route(const Fields&, std::string_view, Event& event) {
    if (event.cause != &cause::no_route || event.address.empty() || event.peer.empty()) return 0;
    if (starts_with(event.address, "fe80:") || starts_with(event.peer, "fe80:")) {
        event.cause = &cause::link_local_gid;
    } else if (!share_subnet(event.address, event.peer)) {
        event.cause = &cause::crossed_rails;
    }
    return 0;
}

// A completion shows its GIDs only on RoCE.
size_t read_gid(const Fields&, std::string_view, Event& event) {
    if (event.cause == &cause::retry_exceeded && starts_with(event.address, "fe80:"))
        event.cause = &cause::link_local_timeout;
    return 0;
}

}  // namespace

Formats nccl_formats() {
    using namespace cause;
    using V = Vocabulary;
    // The number in brackets is the GPU, not the rank.
    const Clause header = before(R"({host}:\d+:\d+ (\[\d+\] )?\S+ (\(\S*\) )?NCCL WARN .*)");
    const Clause info = before(R"({host}:\d+:\d+ (\[-?\d+\] )?NCCL INFO )");
    const Clause net = needs(before(R"(NET/\S* ?: )"));
    const Clause gids = after(".*?local ?(Gid|GID) {own_address=\\w*:[\\w.:]*}");
    // Trace builds print every completion. PyTorch repeats a warning with its tag, but without its level.
    const std::vector completion{
        net,
        unless(before(R"((TRACE|INFO) NET/\S* ?: )")),
        needs(after(R"((from peer {peer}\S* )?with (error )?(status=)?(IBV_WC_\w*\()?{status})")),
        after(".*?vendor( err |_err=){vendor}"),
        after(".*?remoteGids? ?{address}"),
        after(".*?hca {device}"),
        gids,
        header};
    const std::vector async{needs(after(R"(( on \w+(, unused for now)? \(\S*\)( \w+=\w+)*)? ?: {reason})")),
                            before("NET/IB ?: {device}:{port} "), header};
    return {
        {"nccl", "Got completion ", completion, nullptr, V::none, 0, read_gid},
        {"nccl",
         "Call to ibv_",
         {needs(after(R"(\S+ failed( with (error )?(errno )?(\d+ )?{reason})?)")), unless(before("INFO ")),
          after(".*?on dev {device}:{port}"), after(".*?remote GID {address}"), gids, header},
         &failed_call,
         V::errors,
         0,
         read_route},
        {"nccl", "Unable to open device ", {net, after("{device}"), header}, &no_device},
        {"nccl",
         "No device found",
         {needs(before("NET/IB ?: ")), before(R"({host}:\d+:\d+ (\[\d+\] )?NCCL INFO NET/IB ?: )")},
         &no_device},
        {"nccl", "Using network Socket", {info}, &sockets},
        {"nccl", "device is incompatible with the local ", {after(R"(\[\d+\]{device}:{port})"), header}, &mixed_links},
        {"nccl", "Got async event", async, &routine_event, V::events},
        {"nccl", "Got async error event", async, &failed_completion, V::events},
        {"nccl", "Got non-fatal async event", async, &routine_event, V::events},
        {"nccl", "async fatal event", async, &qp_fatal, V::events},

        // The address by which its peers name it.
        {"nccl",
         "Bootstrap",
         {needs(info), needs(after(R"( ?: Using (\[\d+\])?[\w.-]+:{own_address}(%\S+)?<)"))},
         &own_address},
        {"nccl",
         "NET/IB : Using ",
         {needs(info), needs(after(R"([^;]*; OOB [\w.-]+:{own_address}(%\S+)?<)"))},
         &own_address},
        {"nccl", "NET/IB : Using ", {needs(after(R"(\[\d+\]\S+)"))}, &link_layer},
    };
}

}  // namespace ibcheck::explain
