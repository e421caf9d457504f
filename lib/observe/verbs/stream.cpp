// The one test of speed. It fills a link in one direction.
#include <algorithm>
#include <array>
#include <thread>

#include "completion.hpp"
#include "ibcheck/observe/verbs/exchange.hpp"
#include "payload.hpp"
#include "resources.hpp"

namespace ibcheck::verbs {
namespace {

constexpr uint64_t least_write = 1U << 16U;

// What may be on its way grows with what has arrived. A fast link has a full queue of long WRITEs within milliseconds,
// and a slow one is never given more than it can finish soon.
uint64_t window_after(uint64_t arrived) {
    return std::max(4 * least_write, arrived / 8);
}

}  // namespace

// The best of several READs, since other work on the node can only make one slower. It has no figure if it is cut
// short.
ExchangeResult Exchange::time_round_trip(Deadline deadline, const CalledOff& called_off) {
    const Deadline enough = Deadline::in(Seconds(0.005));
    Seconds best = Seconds::max();
    for (int tries = 0; tries < 3 || (tries < 200 && !enough.passed()); ++tries) {
        const auto begun = Deadline::Clock::now();
        if (const int error = post(IBV_WR_RDMA_READ, 8))
            return {ExchangeStatus::Aborted, system_error("ibv_post_send", error).message};
        std::optional<ExchangeResult> result = collect();
        for (; !result && !deadline.passed() && !called_off(); result = collect()) std::this_thread::yield();
        if (!result) return {ExchangeStatus::Passed};
        if (result->status != ExchangeStatus::Passed) return *result;
        best = std::min<Seconds>(best, Deadline::Clock::now() - begun);
    }
    return {ExchangeStatus::Passed, "", {best.count() * 1e6, 0}};
}

ExchangeResult Exchange::stream(Seconds span, Deadline deadline, const CalledOff& called_off) {
    if (qp_info_.stream_buffer == 0 || peer_.stream_buffer == 0) return {ExchangeStatus::Passed};
    const bool has_time = deadline.left() > span;
    ExchangeResult result = time_round_trip(deadline, called_off);
    if (result.status != ExchangeStatus::Passed) return result;

    ibv_sge local{qp_info_.stream_buffer, 0, resources_->mr->lkey};
    ibv_send_wr request{};
    request.sg_list = &local;
    request.num_sge = 1;
    request.opcode = IBV_WR_RDMA_WRITE;
    request.send_flags = IBV_SEND_SIGNALED;
    request.wr.rdma.remote_addr = peer_.stream_buffer;
    request.wr.rdma.rkey = peer_.rkey;

    const Deadline begun = Deadline::in(Seconds(0));
    const Deadline enough = deadline.within(span);
    uint64_t posted = 0, arrived = 0;
    std::array<ibv_wc, 32> wcs{};
    for (int queued = 0; !deadline.passed();) {
        if (called_off()) return {ExchangeStatus::Aborted, "the stream was called off"};
        const bool more = posted == 0 || !enough.passed();
        if (!more && queued == 0) break;
        for (; more && queued < stream_depth && posted - arrived < window_after(arrived); ++queued) {
            request.wr_id =
                std::clamp<uint64_t>(window_after(arrived) / 16 / least_write * least_write, least_write, stream_bytes);
            local.length = static_cast<uint32_t>(request.wr_id);
            ibv_send_wr* bad_wr = nullptr;
            if (const int error = ibv_post_send(qp_.get(), &request, &bad_wr))
                return {ExchangeStatus::Aborted, system_error("ibv_post_send", error).message};
            posted += local.length;
        }
        const int count = ibv_poll_cq(resources_->cq.get(), wcs.size(), wcs.data());
        if (count < 0) return {ExchangeStatus::Aborted, "ibv_poll_cq failed"};
        for (size_t i = 0; i < static_cast<size_t>(count); ++i, --queued) {
            if (wcs.at(i).status != IBV_WC_SUCCESS) return failure_of(wcs.at(i));
            arrived += wcs.at(i).wr_id;
        }
    }
    // With no time left it has measured nothing, and the exchange before it has passed.
    if (arrived == 0) return has_time ? ExchangeResult{ExchangeStatus::Stalled, "no completion"} : result;
    const Seconds took = Deadline::Clock::now() - begun.at();
    result.speed.gbps = 8e-9 * static_cast<double>(arrived) / took.count();
    return result;
}

}  // namespace ibcheck::verbs
