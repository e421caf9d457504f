#include "ibcheck/observe/verbs/exchange.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <thread>

#include "completion.hpp"
#include "payload.hpp"
#include "resources.hpp"

namespace ibcheck::verbs {

using namespace std::chrono_literals;

int Exchange::post(ibv_wr_opcode opcode, uint32_t length) {
    const bool reading = opcode == IBV_WR_RDMA_READ;
    ibv_sge local{reinterpret_cast<uintptr_t>(part(reading ? Fetched : Source)), length, resources_->mr->lkey};
    ibv_send_wr request{};
    request.sg_list = &local;
    request.num_sge = 1;
    request.opcode = opcode;
    request.send_flags = IBV_SEND_SIGNALED;
    request.wr.rdma.remote_addr = peer_.buffer + (reading ? Source : Written) * peer_part_bytes_;
    request.wr.rdma.rkey = peer_.rkey;
    ibv_send_wr* bad_wr = nullptr;
    ++due_;
    return ibv_post_send(qp_.get(), &request, &bad_wr);
}

// The SEND goes last, so that its arrival tells the peer that the WRITE has landed.
std::optional<ExchangeResult> Exchange::start() {
    due_ = 1;  // the receive
    for (const ibv_wr_opcode opcode : {IBV_WR_RDMA_WRITE, IBV_WR_RDMA_READ, IBV_WR_SEND}) {
        if (const int error = post(opcode, length_))
            return ExchangeResult{ExchangeStatus::Aborted, system_error("ibv_post_send", error).message};
    }
    return std::nullopt;
}

std::optional<ExchangeResult> Exchange::collect() {
    const std::optional<std::vector<ibv_wc>> wcs = resources_->poll(qp_info_.qpn);
    if (!wcs) return ExchangeResult{ExchangeStatus::Aborted, "ibv_poll_cq failed"};
    due_ -= static_cast<int>(wcs->size());
    for (const ibv_wc& completion : *wcs) {
        // A flush only follows another error, whose completion may still be on its way.
        flushed_ = flushed_ || completion.status == IBV_WC_WR_FLUSH_ERR;
        if (completion.status != IBV_WC_SUCCESS && completion.status != IBV_WC_WR_FLUSH_ERR)
            return failure_of(completion);
    }
    if (due_ > 0) return std::nullopt;
    return flushed_ ? ExchangeResult{ExchangeStatus::Software, "status 5, work request flushed"}
                    : ExchangeResult{ExchangeStatus::Passed};
}

ExchangeResult Exchange::check_payloads() {
    for (const auto& [which, name] :
         {std::pair(Written, "WRITE"), std::pair(Fetched, "READ"), std::pair(Received, "SEND")}) {
        for (size_t i = 0; i < length_ / sizeof(uint32_t); ++i) {
            if (part(which)[i] == payload_word(peer_.psn, i)) continue;
            return {ExchangeStatus::Corrupt, fmt::format("wrong data at byte {} of a {}", i * sizeof(uint32_t), name)};
        }
    }
    return {ExchangeStatus::Passed};
}

std::optional<Seconds> Exchange::time(ibv_wr_opcode opcode, uint32_t length, int count, Deadline deadline) {
    const auto begun = Deadline::Clock::now();
    for (int i = 0; i < count; ++i) {
        if (post(opcode, length) != 0) return std::nullopt;
    }
    while (!deadline.passed()) {
        if (const std::optional<ExchangeResult> result = collect()) {
            return result->status == ExchangeStatus::Passed ? std::optional<Seconds>(Deadline::Clock::now() - begun)
                                                            : std::nullopt;
        }
        std::this_thread::yield();
    }
    return std::nullopt;
}

// The best of several tries: other work on the node can only make a try slower.
void Exchange::measure(ExchangeResult& result, Deadline deadline) {
    const auto best_of = [&](ibv_wr_opcode opcode, uint32_t length, int count) -> std::optional<Seconds> {
        const Deadline enough = Deadline::in(20ms);
        Seconds best = Seconds::max();
        for (int tries = 0; tries < 3 || (tries < 200 && !enough.passed()); ++tries) {
            const std::optional<Seconds> took = time(opcode, length, count, deadline);
            if (!took) return std::nullopt;
            best = std::min(best, *took);
        }
        return best;
    };
    const std::optional<Seconds> round_trip = best_of(IBV_WR_RDMA_READ, 8, 1);
    const std::optional<Seconds> batch = round_trip ? best_of(IBV_WR_RDMA_WRITE, length_, queue_depth) : std::nullopt;
    if (!batch) return;
    result.speed.microseconds = round_trip->count() * 1e6;
    result.speed.gbps = 8e-9 * length_ * queue_depth / std::max(batch->count(), 1e-9);
}

// Polling needs no event channel for each queue pair.
std::optional<std::vector<ExchangeResult>> Run::poll() {
    for (size_t i = ended_.size(); i < exchanges_.size(); ++i) ended_.push_back(exchanges_[i]->start());
    const bool last = deadline_.passed();
    for (size_t i = 0; i < exchanges_.size(); ++i) {
        if (!ended_[i]) ended_[i] = exchanges_[i]->collect();
    }
    if (!last && std::find(ended_.begin(), ended_.end(), std::nullopt) != ended_.end()) return std::nullopt;
    std::vector<ExchangeResult> results;
    for (size_t i = 0; i < exchanges_.size(); ++i) {
        ExchangeResult& result =
            results.emplace_back(ended_[i].value_or(ExchangeResult{ExchangeStatus::Stalled, "no completion"}));
        if (result.status == ExchangeStatus::Passed) result = exchanges_[i]->check_payloads();
        if (result.status == ExchangeStatus::Passed && exchanges_[i]->kind_ == TestKind::Measure)
            exchanges_[i]->measure(result, deadline_);
    }
    return results;
}

ExchangeResult LoopbackRun::connect() {
    const Exchange::Shape shape{endpoint_->address.pkeys.at(0), TestKind::Loopback, stream_ > Seconds(0)};
    for (const auto& end : Exchange::create(endpoint_, {shape, shape})) {
        if (!end) return {ExchangeStatus::Aborted, end.error().message};
        ends_.push_back(*end);
    }
    for (size_t i = 0; i < 2; ++i) {
        const ExchangeResult connected = ends_[i]->connect(endpoint_->address, ends_[1 - i]->qp_info());
        if (connected.status != ExchangeStatus::Passed) return {ExchangeStatus::Aborted, connected.detail};
    }
    return {ExchangeStatus::Passed};
}

std::optional<ExchangeResult> LoopbackRun::poll() {
    if (!run_) {
        if (ExchangeResult connected = connect(); connected.status != ExchangeStatus::Passed) return connected;
        run_.emplace(ends_, deadline_);
    }
    const std::optional<std::vector<ExchangeResult>> results = run_->poll();
    if (!results) return std::nullopt;
    const ExchangeResult& worse = results->front().status > results->back().status ? results->front() : results->back();
    return worse.status == ExchangeStatus::Passed ? ends_[0]->stream(stream_, deadline_) : worse;
}

}  // namespace ibcheck::verbs
