// Makes an exchange's queue pair, and takes it to ready-to-send.
#include <arpa/inet.h>
#include <dlfcn.h>
#include <fmt/core.h>

#include <algorithm>
#include <cerrno>

#include "addressing.hpp"
#include "ibcheck/base/random.hpp"
#include "ibcheck/observe/verbs/exchange.hpp"
#include "payload.hpp"
#include "resources.hpp"

namespace ibcheck::verbs {
namespace {

// 4.096 us << 16 is 268 ms a try, the least that recent adapters honour. They may wait up to four times that, so with
// 3 retries a dead path fails in about 2.1 s, and at most 4.3 s.
constexpr uint8_t ack_timeout = 16;
constexpr uint8_t retries = 3;
// A full link may drop packets on RoCE, so a stream has as many as jobs do.
constexpr uint8_t stream_retries = 7;

// Some providers return -1 and set errno.
int error_of(int result) {
    return result < 0 ? errno : result;
}

// Whole pages, so that a stream's buffer, which follows the parts, starts at one.
size_t part_bytes(const Endpoint& endpoint, const Exchange::Shape& shape) {
    return (Exchange::Parts * packets_of(shape.kind) * endpoint.address.mtu + 4095) / 4096 * 4096;
}

Room room_for(const Endpoint& endpoint, const Exchange::Shape& shape) {
    if (shape.streams) return {part_bytes(endpoint, shape) + stream_bytes, stream_depth + 1};
    return {part_bytes(endpoint, shape), queue_depth + 1};
}

// A stream polls its queue directly, so it shares nothing.
Room shared_room(const Endpoint& endpoint, const std::vector<Exchange::Shape>& shapes) {
    Room all;
    for (const Exchange::Shape& shape : shapes) {
        if (shape.streams) continue;
        const Room room = room_for(endpoint, shape);
        all = {all.bytes + room.bytes, all.completions + room.completions};
    }
    return all;
}

// mlx5 gives a bond's queue pairs to its legs in turn, so two of ours could have the same. A bond that goes by the
// packets' hash refuses this, and the flow label then chooses.
void choose_leg(ibv_qp* qp, unsigned leg) {
    using Choose = int (*)(ibv_qp*, uint8_t);
    void* provider = dlopen("libmlx5.so.1", RTLD_LAZY | RTLD_NOLOAD);
    if (provider == nullptr) return;
    if (const auto choose = reinterpret_cast<Choose>(dlsym(provider, "mlx5dv_modify_qp_lag_port")))
        choose(qp, static_cast<uint8_t>(leg + 1));
    dlclose(provider);
}

}  // namespace

std::shared_ptr<Resources> Exchange::reserve(const std::shared_ptr<const Endpoint>& endpoint,
                                             const std::vector<Shape>& shapes) {
    return Resources::create(endpoint, shared_room(*endpoint, shapes), false).value_or(nullptr);
}

std::vector<Result<std::shared_ptr<Exchange>>> Exchange::create(const std::shared_ptr<const Endpoint>& endpoint,
                                                                const std::vector<Shape>& shapes,
                                                                const std::shared_ptr<Resources>& reserved) {
    const Room room = shared_room(*endpoint, shapes);
    const bool fits = reserved && reserved->endpoint == endpoint && reserved->has(room);
    Result<std::shared_ptr<Resources>> shared = reserved;
    if (!fits && room.bytes > 0) shared = Resources::create(endpoint, room, false);
    std::vector<Result<std::shared_ptr<Exchange>>> exchanges;
    for (const Shape& shape : shapes) {
        const Result<std::shared_ptr<Resources>> resources =
            shape.streams ? Resources::create(endpoint, room_for(*endpoint, shape), true) : shared;
        exchanges.push_back(resources ? create_in(*resources, shape) : resources.error());
    }
    return exchanges;
}

Result<std::shared_ptr<Exchange>> Exchange::create_in(std::shared_ptr<Resources> resources, const Shape& shape) {
    const Endpoint& endpoint = *resources->endpoint;
    const ibv_mr& mr = *resources->mr;
    const auto pkey_index = endpoint.pkey_indexes.find(shape.pkey);
    if (pkey_index == endpoint.pkey_indexes.end()) return Error{"the port is not a full member of the partition"};
    std::shared_ptr<Exchange> self(new Exchange);
    self->kind_ = shape.kind;
    self->resources_ = std::move(resources);
    self->qp_info_.psn = random_number() & 0xffffffU;
    self->parts_ = self->resources_->take(room_for(endpoint, shape));
    self->part_words_ = packets_of(shape.kind) * endpoint.address.mtu / sizeof(uint32_t);
    for (size_t i = 0; i < self->part_words_; ++i) self->part(Source)[i] = payload_word(self->qp_info_.psn, i);

    ibv_qp_init_attr init_attr{};
    init_attr.send_cq = init_attr.recv_cq = self->resources_->cq.get();
    init_attr.cap = {static_cast<uint32_t>(shape.streams ? stream_depth : queue_depth), 1, 1, 1, 0};
    init_attr.qp_type = IBV_QPT_RC;
    self->qp_.reset(ibv_create_qp(self->resources_->pd.get(), &init_attr));
    if (!self->qp_) return system_error("ibv_create_qp", errno);

    ibv_qp_attr init{};
    init.qp_state = IBV_QPS_INIT;
    init.pkey_index = pkey_index->second;
    init.port_num = endpoint.port;
    init.qp_access_flags = access_flags;
    if (const int result = ibv_modify_qp(self->qp_.get(), &init,
                                         IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS)) {
        return system_error("ibv_modify_qp to INIT", error_of(result));
    }
    ibv_sge target{reinterpret_cast<uintptr_t>(self->part(Received)),
                   static_cast<uint32_t>(self->part_words_ * sizeof(uint32_t)), mr.lkey};
    ibv_recv_wr receive{0, nullptr, &target, 1};
    ibv_recv_wr* bad_wr = nullptr;
    if (const int result = ibv_post_recv(self->qp_.get(), &receive, &bad_wr))
        return system_error("ibv_post_recv", error_of(result));

    self->qp_info_.qpn = self->qp_->qp_num;
    self->qp_info_.rkey = mr.rkey;
    self->qp_info_.buffer = reinterpret_cast<uintptr_t>(self->parts_);
    if (shape.streams) self->qp_info_.stream_buffer = self->qp_info_.buffer + part_bytes(endpoint, shape);
    return self;
}

ExchangeResult Exchange::connect(const Address& address, const QpInfo& peer, const Path& path, bool is_brief) {
    const Endpoint& endpoint = *resources_->endpoint;
    const Address& own = endpoint.address;
    const unsigned mtu = std::clamp(path.mtu == 0 ? address.mtu : std::min(path.mtu, address.mtu), 256U, own.mtu);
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
    to.ah_attr.sl = static_cast<uint8_t>(endpoint.traffic.service_level);
    to.ah_attr.port_num = endpoint.port;
    if (own.needs_grh || address.needs_grh) {
        to.ah_attr.is_global = 1;
        to.ah_attr.grh.sgid_index = endpoint.gid_index;
        to.ah_attr.grh.traffic_class = static_cast<uint8_t>(endpoint.traffic.traffic_class);
        to.ah_attr.grh.flow_label = path.flow_label & 0xfffffU;
        to.ah_attr.grh.hop_limit = own.roce ? 64 : 1;
        if (inet_pton(AF_INET6, address.gid.c_str(), to.ah_attr.grh.dgid.raw) != 1)
            return {ExchangeStatus::Aborted, "the peer's GID is malformed"};
    }
    const auto to_rtr = [&] {
        return error_of(ibv_modify_qp(qp_.get(), &to,
                                      IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                                          IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER));
    };
    const auto unresolved = [&](int error) { return own.roce && (error == ETIMEDOUT || error == EHOSTUNREACH); };
    int error = to_rtr();
    if ((unresolved(error) || error == ENETUNREACH) && lacks_route(own.gid, endpoint.netdev, address.gid)) {
        return {ExchangeStatus::NoRoute,
                fmt::format("no route from {} on {} to {}", ip_of(own.gid), endpoint.netdev, ip_of(address.gid))};
    }
    // All the repeats of a pair wait for one neighbour entry, so one lost ARP packet would fail them all.
    if (unresolved(error) && !is_brief) error = to_rtr();
    if (unresolved(error)) return {ExchangeStatus::Unreachable, "no answer to address resolution"};
    if (error != 0) return {ExchangeStatus::Aborted, system_error("ibv_modify_qp to RTR", error).message};

    to.qp_state = IBV_QPS_RTS;
    to.timeout = ack_timeout;
    to.retry_cnt = qp_info_.stream_buffer != 0 ? stream_retries : retries;
    to.rnr_retry = retries;
    to.sq_psn = qp_info_.psn;
    to.max_rd_atomic = 1;
    if (const int result = ibv_modify_qp(qp_.get(), &to,
                                         IBV_QP_STATE | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
                                             IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC)) {
        return {ExchangeStatus::Aborted, system_error("ibv_modify_qp to RTS", error_of(result)).message};
    }
    if (own.legs > 1 && path.flow_label != 0) choose_leg(qp_.get(), path.flow_label % own.legs);
    return {ExchangeStatus::Passed};
}

}  // namespace ibcheck::verbs
