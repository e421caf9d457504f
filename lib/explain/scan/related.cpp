#include "related.hpp"

#include <fmt/format.h>

#include "ibcheck/base/text.hpp"
#include "pattern.hpp"

namespace ibcheck::explain {
namespace {

constexpr std::string_view subjects =
    R"(infiniband|rdma|verbs|openib|openfabrics|mlx|mthca|bnxt_re|o2ib|lnet|nccl|nvshmem|libfabric|mvapich|dapl|ipoib|)"
    R"(opensm|gpudirect|omni-path|queue pair|work (request|completion)|retry count|vendor.err|firmware|ibwarn|ibpanic|)"
    R"(qplib|wc.status|)"
    R"(\b(ibv?_|mad_rpc|ucp_|uct_|fi_)|\b(ucx|roce|psm\d?|ofi|hfi\d?|ib\d*|hca|qp|cqe?|efa|(?-i:GID|LID))\b)";
// Whole words, so that a setting such as NCCL_IB_TIMEOUT or NCCL_DEBUG=WARN is not trouble.
constexpr std::string_view troubles =
    R"((errors?|fail(s|ed|ure)?|\b(err|fatal|timeout|timed ?out|unable|cannot|can't|could ?n[o']t|abort(ed|ing)?|denied|)"
    R"(refused|rejected|unreachable|down|not (found|permitted|supported)|no (such|route)|bad address|reset by|busy|)"
    R"(invalid|exceeded|lost|overrun|stall(ed)?|abnormal|already in use)|(^|[^=\w])warn(ing)?|ibwarn|ibpanic)\b)";
// These say enough alone. The last are from ibstat and ibv_devinfo, which name the adapter on another line.
constexpr std::string_view signs =
    R"(RDMA_CM_EVENT_(UNREACHABLE|REJECTED|\w+_ERROR|DEVICE_REMOVAL)|)"
    R"([Nn]o (IB|RDMA|InfiniBand) devices?|Physical state: +(Polling|Disabled)|PORT_DOWN|response timeout error)";

}  // namespace

bool looks_related(std::string_view line) {
    static const auto related =
        compile_regex(fmt::format("(?i:({0}).*({1})|({1}).*({0}))|{2}", subjects, troubles, signs));
    // Healthy jobs print these levels, about plugins that are absent and devices that they pass over. The
    // line on a requeue is about an attempt in which the job's script never ran.
    static const auto chatter = compile_regex(R"(NCCL (INFO|TRACE) |UCX (DEBUG|TRACE|INFO|DATA) |unused env|)"
                                              R"(ibcheck: job \d+ was requeued before it started)");
    const re2::StringPiece text(line.data(), line.size());
    if (!RE2::PartialMatch(text, *related)) return false;
    return !RE2::PartialMatch(text, *chatter) || contains(line, "NCCL WARN");
}

bool same_but_digits(std::string_view a, std::string_view b) {
    return split(a, "0123456789") == split(b, "0123456789");
}

}  // namespace ibcheck::explain
