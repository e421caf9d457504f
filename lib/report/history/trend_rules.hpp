// The kinds of evidence that a link will fail. Another kind is one more row.
#pragma once

#include <string_view>

namespace ibcheck::report {

struct TrendRule {
    enum Source { Counter, Finding, Drain } source;
    std::string_view name;  // of the counter, or the finding's code
    double weight;
    // The least amount that means anything, and the unit in which more is measured.
    double least;
    // Otherwise a job, or trouble elsewhere in the fabric, can cause it, and it only adds to other evidence.
    bool ranks_alone;
    int days = 14;  // for which it counts
};

inline constexpr TrendRule trend_rules[]{
    {TrendRule::Counter, "link_downed", 4, 1, true},
    {TrendRule::Counter, "link_error_recovery", 3, 1, true},
    {TrendRule::Counter, "local_link_integrity_errors", 3, 1, true},
    {TrendRule::Counter, "symbol_error", 2, 10, true},
    {TrendRule::Counter, "port_rcv_errors", 2, 10, true},
    {TrendRule::Counter, "fec_uncorrectable_blocks", 2, 10, true},
    {TrendRule::Counter, "pcs_symbol_errors", 2, 1000, true},
    {TrendRule::Counter, "excessive_buffer_overrun_errors", 1, 1, true},
    {TrendRule::Counter, "pcie_correctable", 1, 10, true},
    {TrendRule::Counter, "pcie_nonfatal", 3, 1, true},
    {TrendRule::Counter, "pcie_fatal", 4, 1, true},
    {TrendRule::Counter, "port_xmit_discards", 0.5, 100, false},
    {TrendRule::Counter, "local_ack_timeout_err", 0.5, 10, false},
    {TrendRule::Counter, "packet_seq_err", 0.5, 10, false},
    {TrendRule::Counter, "completer_retry_err", 0.5, 10, false},
    {TrendRule::Counter, "rcvd_seq_err", 0.5, 10, false},
    {TrendRule::Counter, "to_retransmits", 0.5, 10, false},
    {TrendRule::Counter, "seq_err_naks_rcvd", 0.5, 10, false},
    {TrendRule::Finding, "link.flap", 2, 1, true},
    {TrendRule::Finding, "link.errors", 2, 1, true},
    {TrendRule::Finding, "adapter.failed", 3, 1, true},
    {TrendRule::Finding, "pcie.errors", 1, 1, true},
    // These are found again at every check for as long as they last, so each weighs little.
    {TrendRule::Finding, "link.quality", 1, 1, true},
    {TrendRule::Finding, "pcie.slow", 0.25, 1, true},
    {TrendRule::Finding, "gpu.direct", 0.1, 1, true},
    {TrendRule::Finding, "ipoib.down", 0.1, 1, true},
    // It names two ports, so once says nothing about either.
    {TrendRule::Finding, "pair.flaky", 2, 2, true},
    {TrendRule::Finding, "path.broken", 1, 2, false},
    {TrendRule::Finding, "pair.slow", 1, 2, false},
    {TrendRule::Drain, "drains", 3, 1, false, 90},
};

}  // namespace ibcheck::report
