// Makes an exchange's queue pair, and takes it to ready-to-send.
#include <arpa/inet.h>

#include <algorithm>
#include <cerrno>

#include "ibcheck/base/random.hpp"
#include "ibcheck/observe/verbs/exchange.hpp"
#include "payload.hpp"

namespace ibcheck::verbs {
namespace {

constexpr int access_flags = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ;

// 4.096 us << 16 is 268 ms a try, the least that recent adapters honour. With 3 retries a dead path fails in 1.1 s.
constexpr uint8_t ack_timeout = 16;
constexpr uint8_t retries = 3;

// Some providers return -1 and set errno.
int error_of(int result) {
    return result < 0 ? errno : result;
}

}  // namespace

Result<std::shared_ptr<Exchange>> Exchange::create(std::shared_ptr<const Endpoint> endpoint, unsigned pkey,
                                                   TestKind kind) {
    const auto pkey_index = endpoint->pkey_indexes.find(pkey);
    if (pkey_index == endpoint->pkey_indexes.end()) return Error{"the port is not a full member of the partition"};
    std::shared_ptr<Exchange> self(new Exchange);
    self->kind_ = kind;
    self->endpoint_ = std::move(endpoint);
    self->qp_info_.psn = random_number() & 0xffffffU;
    self->part_words_ = packets_of(kind) * self->endpoint_->address.mtu / sizeof(uint32_t);
    self->buffer_.resize(Parts * self->part_words_);
    for (size_t i = 0; i < self->part_words_; ++i) self->part(Source)[i] = payload_word(self->qp_info_.psn, i);

    ibv_context* context = self->endpoint_->context.get();
    self->pd_.reset(ibv_alloc_pd(context));
    if (!self->pd_) return system_error("ibv_alloc_pd", errno);
    self->mr_.reset(
        ibv_reg_mr(self->pd_.get(), self->buffer_.data(), self->buffer_.size() * sizeof(uint32_t), access_flags));
    if (!self->mr_) return system_error("ibv_reg_mr", errno);
    self->cq_.reset(ibv_create_cq(context, queue_depth + 1, nullptr, nullptr, 0));
    if (!self->cq_) return system_error("ibv_create_cq", errno);
    ibv_qp_init_attr init_attr{};
    init_attr.send_cq = init_attr.recv_cq = self->cq_.get();
    init_attr.cap = {queue_depth, 1, 1, 1, 0};
    init_attr.qp_type = IBV_QPT_RC;
    self->qp_.reset(ibv_create_qp(self->pd_.get(), &init_attr));
    if (!self->qp_) return system_error("ibv_create_qp", errno);

    ibv_qp_attr init{};
    init.qp_state = IBV_QPS_INIT;
    init.pkey_index = pkey_index->second;
    init.port_num = self->endpoint_->port;
    init.qp_access_flags = access_flags;
    if (const int result = ibv_modify_qp(self->qp_.get(), &init,
                                         IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS)) {
        return system_error("ibv_modify_qp to INIT", error_of(result));
    }
    ibv_sge target{reinterpret_cast<uintptr_t>(self->part(Received)),
                   static_cast<uint32_t>(self->part_words_ * sizeof(uint32_t)), self->mr_->lkey};
    ibv_recv_wr receive{0, nullptr, &target, 1};
    ibv_recv_wr* bad_wr = nullptr;
    if (const int result = ibv_post_recv(self->qp_.get(), &receive, &bad_wr))
        return system_error("ibv_post_recv", error_of(result));

    self->qp_info_.qpn = self->qp_->qp_num;
    self->qp_info_.rkey = self->mr_->rkey;
    self->qp_info_.buffer = reinterpret_cast<uintptr_t>(self->buffer_.data());
    return self;
}

ExchangeResult Exchange::connect(const Address& address, const QpInfo& peer) {
    const Address& own = endpoint_->address;
    const unsigned mtu = std::clamp(address.mtu, 256U, own.mtu);
    peer_ = peer;
    peer_part_bytes_ = packets_of(kind_) * address.mtu;
    length_ = packets_of(kind_) * mtu;

    ibv_qp_attr to{};
    to.qp_state = IBV_QPS_RTR;
    to.path_mtu = static_cast<ibv_mtu>(__builtin_ctz(mtu) - 7);
    to.dest_qp_num = peer.qpn;
    to.rq_psn = peer.psn;
    to.max_dest_rd_atomic = 1;
    to.min_rnr_timer = 12;
    to.ah_attr.dlid = static_cast<uint16_t>(address.lid);
    to.ah_attr.port_num = endpoint_->port;
    if (own.needs_grh || address.needs_grh) {
        to.ah_attr.is_global = 1;
        to.ah_attr.grh.sgid_index = endpoint_->gid_index;
        to.ah_attr.grh.hop_limit = own.roce ? 64 : 1;
        if (inet_pton(AF_INET6, address.gid.c_str(), to.ah_attr.grh.dgid.raw) != 1)
            return {ExchangeStatus::Aborted, "the peer's GID is malformed"};
    }
    if (const int result = ibv_modify_qp(qp_.get(), &to,
                                         IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                                             IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER)) {
        const int error = error_of(result);
        if (own.roce && (error == ETIMEDOUT || error == EHOSTUNREACH))
            return {ExchangeStatus::Unreachable, "no answer to address resolution"};
        return {ExchangeStatus::Aborted, system_error("ibv_modify_qp to RTR", error).message};
    }

    to.qp_state = IBV_QPS_RTS;
    to.timeout = ack_timeout;
    to.retry_cnt = to.rnr_retry = retries;
    to.sq_psn = qp_info_.psn;
    to.max_rd_atomic = 1;
    if (const int result = ibv_modify_qp(qp_.get(), &to,
                                         IBV_QP_STATE | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
                                             IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC)) {
        return {ExchangeStatus::Aborted, system_error("ibv_modify_qp to RTS", error_of(result)).message};
    }
    return {ExchangeStatus::Passed};
}

}  // namespace ibcheck::verbs
