// The kinds of evidence that a link will fail. Another kind is one more row.
#pragma once

#include <string_view>

namespace ibcheck::report {

struct TrendRule {  // NOLINT(clang-analyzer-optin.performance.Padding): in the order in which a row reads
    // For a finding that no job's check has made, an IdleFinding row comes before a Finding row.
    enum Source { Counter, Finding, IdleFinding, Drain } source;
    std::string_view name;  // of the counter, or the finding's code
    // Links are ordered by their counts of each group in turn, since a fall and a bad symbol have no common unit.
    // A job, or trouble elsewhere in the fabric, can cause what is Indirect, so that alone lists no link.
    enum Group { Falls, Errors, Warnings, Indirect } group;
    // The least amount that means anything.
    double least;
    int days = 14;  // for which it counts
};

inline constexpr TrendRule trend_rules[]{
    {TrendRule::Counter, "link_downed", TrendRule::Falls, 1},
    {TrendRule::Counter, "pcie_fatal", TrendRule::Falls, 1},
    {TrendRule::Finding, "link.flap", TrendRule::Falls, 1},
    {TrendRule::Finding, "adapter.failed", TrendRule::Falls, 1},
    {TrendRule::Counter, "link_error_recovery", TrendRule::Errors, 1},
    {TrendRule::Counter, "local_link_integrity_errors", TrendRule::Errors, 1},
    {TrendRule::Counter, "symbol_error", TrendRule::Errors, 10},
    {TrendRule::Counter, "port_rcv_errors", TrendRule::Errors, 10},
    {TrendRule::Counter, "fec_uncorrectable_blocks", TrendRule::Errors, 10},
    {TrendRule::Counter, "pcs_symbol_errors", TrendRule::Errors, 1000},
    {TrendRule::Counter, "excessive_buffer_overrun_errors", TrendRule::Errors, 1},
    {TrendRule::Counter, "pcie_correctable", TrendRule::Errors, 10},
    {TrendRule::Counter, "pcie_nonfatal", TrendRule::Errors, 1},
    {TrendRule::Finding, "link.errors", TrendRule::Errors, 1},
    {TrendRule::Finding, "pcie.errors", TrendRule::Errors, 1},
    // It names two ports, so once says nothing about either.
    {TrendRule::Finding, "pair.flaky", TrendRule::Errors, 2},
    // These are found again at every check for as long as they last.
    {TrendRule::Finding, "link.quality", TrendRule::Warnings, 1},
    {TrendRule::Finding, "pcie.slow", TrendRule::Warnings, 1},
    {TrendRule::Finding, "gpu.direct", TrendRule::Warnings, 1},
    {TrendRule::Finding, "ipoib.down", TrendRule::Warnings, 1},
    // It is recorded once, and no job can have caused it.
    {TrendRule::IdleFinding, "pair.slow", TrendRule::Warnings, 1},
    {TrendRule::Counter, "port_xmit_discards", TrendRule::Indirect, 100},
    {TrendRule::Counter, "local_ack_timeout_err", TrendRule::Indirect, 10},
    {TrendRule::Counter, "packet_seq_err", TrendRule::Indirect, 10},
    {TrendRule::Counter, "completer_retry_err", TrendRule::Indirect, 10},
    {TrendRule::Counter, "rcvd_seq_err", TrendRule::Indirect, 10},
    {TrendRule::Counter, "to_retransmits", TrendRule::Indirect, 10},
    {TrendRule::Counter, "seq_err_naks_rcvd", TrendRule::Indirect, 10},
    {TrendRule::Finding, "path.broken", TrendRule::Indirect, 2},
    {TrendRule::Finding, "pair.slow", TrendRule::Indirect, 2},
    {TrendRule::Drain, "drains", TrendRule::Indirect, 1, 90},
};

}  // namespace ibcheck::report
