#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstring>
#include <random>

#include "objects.hpp"

using namespace strict;

namespace {

constexpr int to_init = IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS;
constexpr int to_rtr = IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                       IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
constexpr int to_rts =
    IBV_QP_STATE | IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_TIMEOUT;

Domain& domain_of(ibv_pd* pd) {
    return *reinterpret_cast<Domain*>(pd);
}

unsigned stand_in_lid(const ibv_gid& gid) {
    return gid.raw[14] * 256U + gid.raw[15];
}

void join_port(QueuePair& pair, const ibv_qp_attr& attr) {
    ibv_context* context = pair.verbs.context;
    Shared& shared = pair.shared;
    shared.lid = port_number(context, attr.port_num, "lid");
    shared.pkey = port_number(context, attr.port_num, "pkeys/" + std::to_string(attr.pkey_index));
    shared.gid = port_gid(context, attr.port_num);
    shared.grh_required = !port_file(context, attr.port_num, "grh_required").empty();
    if (const std::optional<int> index = roce_gid_index(context, attr.port_num)) {
        shared.roce_gid = *index;
        shared.gid = port_gid(context, attr.port_num, *index);
        shared.lid = stand_in_lid(shared.gid);
        shared.grh_required = true;
    }
    const std::string folder = "/proc/" + std::to_string(getpid()) + "/root" + port_folder(context, attr.port_num);
    folder.copy(shared.folder.data(), shared.folder.size() - 1);
    require(shared.lid != 0 && attr.pkey_index < pkey_slots, "a port or P_Key index that does not exist");
    const std::string place = std::to_string(getpid()) + " " + std::to_string(reinterpret_cast<uintptr_t>(&shared));
    while (symlink(place.c_str(), listing(shared.lid, pair.verbs.qp_num).c_str()) != 0 && errno == EEXIST)
        ++pair.verbs.qp_num;
}

}  // namespace

std::string strict::listing(unsigned lid, uint32_t qpn) {
    return listings + std::to_string(lid) + "." + std::to_string(qpn);
}

extern "C" {

ibv_pd* ibv_alloc_pd(ibv_context* context) {
    command_firmware(context->device->name, "pd-mr-cq");
    return &(new Domain{{context, 0}})->verbs;
}

int ibv_dealloc_pd(ibv_pd* pd) {
    command_firmware(pd->context->device->name, "teardown");
    require(domain_of(pd).users == 0, "a protection domain freed before what is in it");
    delete &domain_of(pd);
    return 0;
}

ibv_mr* ibv_reg_mr_iova2(ibv_pd* pd, void* addr, size_t length, uint64_t, unsigned access) {
    command_firmware(pd->context->device->name, "pd-mr-cq");
    require((access & IBV_ACCESS_REMOTE_WRITE) == 0 || (access & IBV_ACCESS_LOCAL_WRITE) != 0,
            "remote write without local write");
    // A loopback's buffer is smaller, so this fails between nodes.
    if (port_file(pd->context, 1, "fault") == "enomem" && length > 1U << 16U) {
        errno = ENOMEM;
        return nullptr;
    }
    static std::atomic<uint32_t> keys{0x100};
    ++domain_of(pd).users;
    return domain_of(pd).region = new ibv_mr{pd->context, pd, addr, length, 0, ++keys, ++keys};
}

ibv_mr*(ibv_reg_mr)(ibv_pd* pd, void* addr, size_t length, int access) {
    return ibv_reg_mr_iova2(pd, addr, length, 0, static_cast<unsigned>(access));
}

ibv_mr* ibv_reg_dmabuf_mr(ibv_pd*, uint64_t, size_t, uint64_t, int fd, int) {
    errno = fd < 0 ? EBADF : EINVAL;
    return nullptr;
}

int ibv_dereg_mr(ibv_mr* mr) {
    command_firmware(mr->context->device->name, "teardown");
    --domain_of(mr->pd).users;
    delete mr;
    return 0;
}

ibv_cq* ibv_create_cq(ibv_context* context, int cqe, void*, ibv_comp_channel*, int) {
    command_firmware(context->device->name, "pd-mr-cq");
    auto* queue = new Queue;
    queue->verbs.context = context;
    queue->verbs.cqe = cqe;
    return &queue->verbs;
}

int ibv_destroy_cq(ibv_cq* cq) {
    command_firmware(cq->context->device->name, "teardown");
    require(reinterpret_cast<Queue*>(cq)->pairs.empty(), "a completion queue destroyed before its queue pair");
    delete reinterpret_cast<Queue*>(cq);
    return 0;
}

ibv_qp* ibv_create_qp(ibv_pd* pd, ibv_qp_init_attr* qp_init_attr) {
    command_firmware(pd->context->device->name, "qp");
    require(qp_init_attr->qp_type == IBV_QPT_RC && qp_init_attr->send_cq == qp_init_attr->recv_cq,
            "only RC on one queue is known here");
    auto* pair = new QueuePair;
    pair->verbs.context = pd->context;
    pair->verbs.pd = pd;
    pair->depth = qp_init_attr->cap.max_send_wr;
    pair->verbs.send_cq = qp_init_attr->send_cq;
    pair->verbs.qp_num = std::random_device()() % 0xf00000 + 2;
    const ibv_mr& region = *domain_of(pd).region;
    pair->shared.region = reinterpret_cast<uintptr_t>(region.addr);
    pair->shared.region_length = region.length;
    pair->shared.rkey = region.rkey;
    reinterpret_cast<Queue*>(pair->verbs.send_cq)->pairs.push_back(pair);
    ++domain_of(pd).users;
    return &pair->verbs;
}

int ibv_query_qp(ibv_qp* qp, ibv_qp_attr* attr, int, ibv_qp_init_attr* init_attr) {
    command_firmware(qp->context->device->name, "qp");
    *attr = reinterpret_cast<QueuePair*>(qp)->shared.attributes;
    init_attr->cap.max_inline_data = 0;
    return 0;
}

int ibv_destroy_qp(ibv_qp* qp) {
    command_firmware(qp->context->device->name, "teardown");
    auto* pair = reinterpret_cast<QueuePair*>(qp);
    unlink(listing(pair->shared.lid, qp->qp_num).c_str());
    std::vector<QueuePair*>& pairs = reinterpret_cast<Queue*>(qp->send_cq)->pairs;
    pairs.erase(std::find(pairs.begin(), pairs.end(), pair));
    --domain_of(qp->pd).users;
    delete pair;
    return 0;
}

int ibv_modify_qp(ibv_qp* qp, ibv_qp_attr* attr, int attr_mask) {
    command_firmware(qp->context->device->name, "qp");
    QueuePair& pair = *reinterpret_cast<QueuePair*>(qp);
    ibv_qp_attr& now = pair.shared.attributes;
    require(attr->qp_state == now.qp_state + 1, "a queue pair must go RESET, INIT, RTR, RTS");
    require(attr_mask == std::array{0, to_init, to_rtr, to_rts}.at(attr->qp_state),
            "not the attribute mask of this transition");
    if (attr->qp_state == IBV_QPS_INIT) {
        join_port(pair, *attr);
        now.port_num = attr->port_num;
        now.qp_access_flags = attr->qp_access_flags;
    } else if (attr->qp_state == IBV_QPS_RTR) {
        const bool roce = pair.shared.roce_gid >= 0;
        require(attr->ah_attr.port_num == now.port_num && (attr->ah_attr.dlid == 0) == roce,
                "a LID on Ethernet or none on InfiniBand, or another port");
        require(
            !roce || (attr->ah_attr.grh.sgid_index == pair.shared.roce_gid && attr->ah_attr.grh.flow_label >> 20U == 0),
            "not the GID that NCCL would take, or a flow label of over 20 bits");
        require(attr->ah_attr.is_global != 0 || !pair.shared.grh_required, "no GRH on a port that requires one");
        require(attr->path_mtu >= IBV_MTU_256 && attr->path_mtu <= IBV_MTU_4096 && attr->rq_psn >> 24U == 0,
                "a bad MTU or PSN");
        now.ah_attr = attr->ah_attr;
        if (roce) now.ah_attr.dlid = static_cast<uint16_t>(stand_in_lid(attr->ah_attr.grh.dgid));
        now.path_mtu = attr->path_mtu;
        now.dest_qp_num = attr->dest_qp_num;
        now.rq_psn = attr->rq_psn;
        now.max_dest_rd_atomic = attr->max_dest_rd_atomic;
    } else {
        // Other programs may wait for ever, as ibv_rc_pingpong does for a receive. A prolog may not.
        const bool is_ibcheck = std::strncmp(program_invocation_short_name, "ibcheck", 7) == 0;
        require(!is_ibcheck || (attr->timeout != 0 && attr->rnr_retry != 7), "a queue pair that would retry for ever");
        now.retry_cnt = attr->retry_cnt;
        now.sq_psn = attr->sq_psn;
        now.max_rd_atomic = attr->max_rd_atomic;
    }
    now.qp_state = attr->qp_state;
    return 0;
}
}
