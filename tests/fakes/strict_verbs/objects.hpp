// A strict stand-in for libibverbs, loaded with LD_PRELOAD, for the InfiniBand addressing that Soft-RoCE lacks.
//
// Its ports are those of the (made-up) /sys/class/infiniband. A call that breaks a rule of the man pages aborts the
// process. A packet that real hardware would drop gives status 12: a wrong LID, GID, queue pair, PSN or P_Key, two
// limited members, a missing GRH or an oversized MTU. Like an adapter, it reaches a peer's memory without that
// peer's help.
//
// A lost packet is sent again, and status 12 comes only after the last try: in 2 to 4.3 s, by the port's LID, however
// short a time-out was asked for. Under ibsim, a packet arrives only if a management packet to its LID is answered.
//
// More files may stand in a port's folder: `grh_required`; `only_sl`, the one service level that its switch passes;
// `island`, a word that only the ports that it can reach have too; and `fault`, which holds one of dead, mute, corrupt,
// rnr, local_qp, loopback, self (no queue pair can reach itself), enomem, open (opening the device waits) and hang.
//
// An Ethernet port goes by the last two bytes of its RoCE v2 IPv4 address, which stand for its LID here, and is in a
// /24. Between subnets, a packet takes one of N paths by its UDP port, and `paths` holds N if the first of them is
// dead. `switch_mtu` holds the largest packet that the port's switch passes.
//
// A process that stands for several nodes gives each a `root`.
//
// Each call, and each read of a port's files, counts the commands to firmware that it takes on mlx5: see firmware.cpp.
#pragma once

#include <infiniband/verbs.h>

#include <array>
#include <chrono>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace strict {

inline constexpr std::string_view devices = "/sys/class/infiniband/";
inline constexpr int pkey_slots = 128;
inline constexpr int port_query = 5;  // in commands to firmware

// Where this thread finds sys/, and where the process lists its queue pairs for others to find.
extern thread_local std::string root;
extern std::string listings;

[[noreturn]] void violation(const std::string& rule);
inline void require(bool holds, const char* rule) {
    if (!holds) violation(rule);
}

// Counts them, and takes the time that they cost.
void command_firmware(const std::string& device, const char* purpose, int commands = 1);

// Neither costs a command.
int really_open(int folder, const char* path, int flags, unsigned mode);
// The first line or word of a file, or nothing.
std::string first_line(const std::string& path);
std::string first_word(const std::string& path);
std::string port_folder(ibv_context* context, unsigned port);
std::string port_file(ibv_context* context, unsigned port, const std::string& name);
unsigned port_number(ibv_context* context, unsigned port, const std::string& name);
ibv_gid port_gid(ibv_context* context, unsigned port, int index = 0);
inline constexpr int gid_slots = 8;
// Nothing on InfiniBand.
std::optional<int> roce_gid_index(ibv_context* context, unsigned port);

struct Domain {
    ibv_pd verbs{};
    ibv_mr* region = nullptr;
    int users = 0;
};

struct QueuePair;

struct Queue {
    ibv_cq verbs{};
    std::deque<ibv_wc> completions;
    std::vector<QueuePair*> pairs;
};

// What another process reads and writes.
struct Shared {
    ibv_qp_attr attributes{};
    unsigned lid = 0, pkey = 0;
    ibv_gid gid{};
    bool grh_required = false;
    int roce_gid = -1;               // its index
    std::array<char, 256> folder{};  // the port's, as any process can reach it
    uint64_t region = 0, region_length = 0;
    uint32_t rkey = 0;
    uint64_t receive = 0;
    uint32_t receive_length = 0;
    uint32_t receives_posted = 0, receives_done = 0;
};

struct QueuePair {
    ibv_qp verbs{};
    Shared shared;
    std::deque<std::pair<ibv_send_wr, ibv_sge>> sending;
    unsigned depth = 0, tries = 0;
    std::chrono::steady_clock::time_point next_try;
    std::deque<uint64_t> receiving;  // their ids
};

// Where a queue pair is listed, for its peers to find.
std::string listing(unsigned lid, uint32_t qpn);

// True unless the process is attached to ibsim, and gets no answer from this LID.
bool fabric_reaches(unsigned lid);

int post_send(ibv_qp* qp, ibv_send_wr* request, ibv_send_wr** refused);
int post_recv(ibv_qp* qp, ibv_recv_wr* request, ibv_recv_wr** refused);
int poll_cq(ibv_cq* cq, int most, ibv_wc* completions);

}  // namespace strict
