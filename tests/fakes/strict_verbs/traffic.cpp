#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <sstream>
#include <vector>

#include "objects.hpp"

namespace strict {
namespace {

// A queue pair in some process.
struct Remote {
    pid_t pid = 0;
    uint64_t place = 0;
    Shared shared;

    bool copy(uint64_t there, void* here, size_t length, bool write) const {
        const iovec local{here, length};
        const iovec remote{reinterpret_cast<void*>(there), length};  // NOLINT(performance-no-int-to-ptr)
        return (write ? process_vm_writev : process_vm_readv)(pid, &local, 1, &remote, 1, 0) ==
               static_cast<ssize_t>(length);
    }

    bool find(const Shared& from) {
        std::array<char, 64> text{};
        if (readlink(listing(from.attributes.ah_attr.dlid, from.attributes.dest_qp_num).c_str(), text.data(),
                     text.size() - 1) < 0)
            return false;
        std::istringstream(text.data()) >> pid >> place;
        return copy(place, &shared, sizeof shared, false);
    }
};

std::string word_in(const Shared& end, const char* file) {
    return first_word(std::string(end.folder.data()) + file);
}

bool has_moved(const Shared& end) {
    return end.roce_gid < 0 && std::strtoul(word_in(end, "lid").c_str(), nullptr, 0) != end.lid;
}

// Whether Ethernet switches lose what `from` sends.
bool is_dropped(const Shared& from, uint32_t from_qpn, const Shared& to) {
    for (const Shared* end : {&from, &to}) {
        const std::string mtu = word_in(*end, "switch_mtu");
        if (!mtu.empty() && 128UL << from.attributes.path_mtu > std::stoul(mtu)) return true;
    }
    const std::string paths = word_in(from, "paths");
    if (paths.empty() || from.lid / 256 == to.lid / 256) return false;
    const uint32_t label = from.attributes.ah_attr.grh.flow_label;
    const uint32_t port = ibv_flow_label_to_udp_sport(label != 0 ? label : from_qpn * from.attributes.dest_qp_num);
    const std::string flow = std::to_string(from.lid) + " " + std::to_string(to.lid) + " " + std::to_string(port);
    return std::hash<std::string>()(flow) % std::stoul(paths) == 0;
}

bool arrives(const Shared& from, uint32_t from_qpn, const Shared& to, const std::string& near_fault,
             const std::string& far_fault) {
    const ibv_qp_attr& sent = from.attributes;
    const ibv_qp_attr& wanted = to.attributes;
    const bool by_cable = from.lid != to.lid;
    const bool right_gid = sent.ah_attr.is_global != 0
                               ? std::memcmp(&sent.ah_attr.grh.dgid, &to.gid, sizeof to.gid) == 0
                               : !to.grh_required;
    const std::string only_sl = by_cable ? word_in(from, "only_sl") : "";
    if (!only_sl.empty() && only_sl != std::to_string(sent.ah_attr.sl)) return false;
    if (!by_cable && sent.dest_qp_num == from_qpn && near_fault == "self") return false;
    if (word_in(from, "island") != word_in(to, "island")) return false;
    if (by_cable && from.roce_gid >= 0 && is_dropped(from, from_qpn, to)) return false;
    if (has_moved(from) || (by_cable && (has_moved(to) || !fabric_reaches(to.lid)))) return false;
    return wanted.qp_state >= IBV_QPS_RTR && wanted.ah_attr.dlid == from.lid && wanted.dest_qp_num == from_qpn &&
           wanted.rq_psn == sent.sq_psn && wanted.path_mtu == sent.path_mtu && right_gid &&
           (from.pkey & 0x7fffU) != 0 && ((from.pkey ^ to.pkey) & 0x7fffU) == 0 &&
           ((from.pkey | to.pkey) & 0x8000U) != 0 &&
           !(by_cable ? near_fault == "dead" || far_fault == "dead" || far_fault == "mute" : near_fault == "loopback");
}

ibv_wc_status carry_out(QueuePair& pair, const ibv_send_wr& request, const std::string& near_fault) {
    const Shared& own = pair.shared;
    const ibv_sge& local = *request.sg_list;
    const bool by_cable = own.lid != own.attributes.ah_attr.dlid;
    if (local.addr < own.region || local.addr + local.length > own.region + own.region_length)
        return IBV_WC_LOC_PROT_ERR;
    if (by_cable && near_fault == "local_qp") return IBV_WC_LOC_QP_OP_ERR;
    while (by_cable && near_fault == "hang") pause();
    Remote peer;
    if (!peer.find(own)) return IBV_WC_RETRY_EXC_ERR;
    const std::string far_fault = by_cable ? word_in(peer.shared, "fault") : "";
    if (!arrives(own, pair.verbs.qp_num, peer.shared, near_fault, far_fault)) return IBV_WC_RETRY_EXC_ERR;

    auto* bytes = reinterpret_cast<uint8_t*>(local.addr);  // NOLINT(performance-no-int-to-ptr)
    std::vector<uint8_t> payload(bytes, bytes + local.length);
    if (by_cable && (near_fault == "corrupt" || far_fault == "corrupt")) payload.back() ^= 1U;
    if (request.opcode == IBV_WR_SEND) {
        if (peer.shared.receives_posted == peer.shared.receives_done || far_fault == "rnr")
            return IBV_WC_RNR_RETRY_EXC_ERR;
        if (local.length > peer.shared.receive_length) return IBV_WC_REM_INV_REQ_ERR;
        peer.copy(peer.shared.receive, payload.data(), local.length, true);
        uint32_t done = peer.shared.receives_done + 1;
        peer.copy(peer.place + offsetof(Shared, receives_done), &done, sizeof done, true);
        return IBV_WC_SUCCESS;
    }
    const bool write = request.opcode == IBV_WR_RDMA_WRITE;
    require(write || (own.attributes.max_rd_atomic > 0 && peer.shared.attributes.max_dest_rd_atomic > 0),
            "a READ with no resources for it");
    const uint64_t there = request.wr.rdma.remote_addr;
    const bool allowed =
        (peer.shared.attributes.qp_access_flags & (write ? IBV_ACCESS_REMOTE_WRITE : IBV_ACCESS_REMOTE_READ)) != 0 &&
        request.wr.rdma.rkey == peer.shared.rkey && there >= peer.shared.region &&
        there + local.length <= peer.shared.region + peer.shared.region_length;
    return allowed && peer.copy(there, write ? payload.data() : bytes, local.length, write) ? IBV_WC_SUCCESS
                                                                                            : IBV_WC_REM_ACCESS_ERR;
}

void complete(const QueuePair& pair, uint64_t id, ibv_wc_status status) {
    Queue& queue = *reinterpret_cast<Queue*>(pair.verbs.send_cq);
    require(static_cast<int>(queue.completions.size()) < queue.verbs.cqe, "a completion queue overrun");
    queue.completions.push_back({.wr_id = id, .status = status, .qp_num = pair.verbs.qp_num});
}

std::chrono::milliseconds failure_time(const Shared& end) {
    return std::chrono::milliseconds(std::array{2000, 2150, 2000, 4300}.at(end.lid % 4));
}

// Sends the requests in order, as far as their tries are due.
void advance(QueuePair& pair) {
    ibv_qp_attr& attributes = pair.shared.attributes;
    const auto now = std::chrono::steady_clock::now();
    if (pair.sending.empty() || now < pair.next_try) return;
    // Read at each try, so that a cable can die or be mended in mid-exchange.
    const std::string fault = word_in(pair.shared, "fault");
    if (pair.shared.lid != attributes.ah_attr.dlid && fault == "mute") return;
    for (; !pair.sending.empty() && now >= pair.next_try; pair.sending.pop_front()) {
        auto& [request, local] = pair.sending.front();
        request.sg_list = &local;
        const bool used_up = pair.tries > attributes.retry_cnt;
        const ibv_wc_status status = attributes.qp_state == IBV_QPS_ERR ? IBV_WC_WR_FLUSH_ERR
                                     : used_up                          ? IBV_WC_RETRY_EXC_ERR
                                                                        : carry_out(pair, request, fault);
        if (status == IBV_WC_RETRY_EXC_ERR && !used_up) {
            pair.next_try =
                (pair.tries++ == 0 ? now : pair.next_try) + failure_time(pair.shared) / (attributes.retry_cnt + 1);
            return;
        }
        pair.tries = 0;
        // A queue pair in error answers nobody.
        if (status != IBV_WC_SUCCESS) {
            attributes.qp_state = IBV_QPS_ERR;
            unlink(listing(pair.shared.lid, pair.verbs.qp_num).c_str());
        }
        complete(pair, request.wr_id, status);
    }
}

}  // namespace

int post_send(ibv_qp* qp, ibv_send_wr* request, ibv_send_wr**) {
    QueuePair& pair = *reinterpret_cast<QueuePair*>(qp);
    require(pair.shared.attributes.qp_state >= IBV_QPS_RTS && request->num_sge == 1 && request->next == nullptr,
            "a send before RTS");
    require(pair.sending.size() < pair.depth, "a send queue overrun");
    pair.sending.emplace_back(*request, *request->sg_list);
    advance(pair);
    return 0;
}

int post_recv(ibv_qp* qp, ibv_recv_wr* request, ibv_recv_wr**) {
    QueuePair& pair = *reinterpret_cast<QueuePair*>(qp);
    require(pair.shared.attributes.qp_state >= IBV_QPS_INIT, "a receive before INIT");
    require(pair.receiving.empty() || pair.shared.receive == request->sg_list->addr,
            "only one receive buffer is known here");
    pair.shared.receive = request->sg_list->addr;
    pair.shared.receive_length = request->sg_list->length;
    pair.receiving.push_back(request->wr_id);
    ++pair.shared.receives_posted;
    return 0;
}

int poll_cq(ibv_cq* cq, int most, ibv_wc* completions) {
    Queue& queue = *reinterpret_cast<Queue*>(cq);
    for (QueuePair* pair : queue.pairs) {
        advance(*pair);
        const uint32_t waiting =
            pair->shared.receives_posted - __atomic_load_n(&pair->shared.receives_done, __ATOMIC_ACQUIRE);
        for (; pair->receiving.size() > waiting; pair->receiving.pop_front())
            complete(*pair, pair->receiving.front(), IBV_WC_SUCCESS);
    }
    const int count = std::min(most, static_cast<int>(queue.completions.size()));
    std::copy_n(queue.completions.begin(), count, completions);
    queue.completions.erase(queue.completions.begin(), queue.completions.begin() + count);
    return count;
}

}  // namespace strict
