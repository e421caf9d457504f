#include "ibcheck/observe/verbs/exchange.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "completion.hpp"
#include "payload.hpp"
#include "resources.hpp"

namespace ibcheck::verbs {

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
    }
    return results;
}

ExchangeResult LoopbackRun::connect() {
    const unsigned pkey = endpoint_->address.pkeys.at(0);
    const std::vector<Exchange::Shape> shapes(plan_.queue_pairs, {pkey, TestKind::Loopback, plan_.stream > Seconds(0)});
    if (plan_.partners > 0) {
        std::vector<Exchange::Shape> all = shapes;
        all.insert(all.end(), plan_.partners, {pkey, TestKind::Check});
        reserved_ = Exchange::reserve(endpoint_, all);
    }
    for (const auto& end : Exchange::create(endpoint_, shapes, reserved_)) {
        if (!end) return {ExchangeStatus::Aborted, end.error().message};
        ends_.push_back(*end);
    }
    for (size_t i = 0; i < ends_.size(); ++i) {
        const ExchangeResult connected = ends_[i]->connect(endpoint_->address, ends_[ends_.size() - 1 - i]->qp_info());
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
    if (worse.status != ExchangeStatus::Passed) return worse;
    return ends_[0]->stream(plan_.stream, deadline_, [] { return false; });
}

}  // namespace ibcheck::verbs
