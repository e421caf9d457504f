// GPFS and Lustre. Neither names the local host; a syslog prefix may.
#include "causes.hpp"
#include "explain/scan/format.hpp"

namespace ibcheck::explain {

Formats storage_formats() {
    using namespace cause;
    using V = Vocabulary;
    // The order of GPFS's fields changes between releases.
    const Clause device = after("~on {device} port {port}");
    const Clause vendor = after("~vendor_err {vendor}");
    const Clause nid = needs(before("{address}"));
    const auto lnet = [&](std::string_view follows) { return std::vector{needs(after(follows)), nid}; };
    return {
        {"gpfs",
         "VERBS RDMA ",
         {needs(after("closed connection * {address}` ({peer}`")), device, after("~IBV_WC_{reason}"),
          after("~error {detail}")},
         &closed_connection,
         V::completions},
        {"gpfs",
         "VERBS RDMA ",
         {needs(after("async event IBV_EVENT_{reason}")), after("async event * on {device}` port {port}`")},
         nullptr,
         V::events},
        {"gpfs",
         "VERBS RDMA ",
         {needs(after("`* ``* ``* ``* `IBV_WC_{reason}")), after("~to {address}` ({peer}`"), device, vendor},
         &failed_completion,
         V::completions},

        {"lustre", "@o2ib", {needs(before("Timed out tx for {address}"))}, &server_unreachable},
        {"lustre", "@o2ib", {needs(before("Timed out RDMA with {address}"))}, &server_unreachable},
        {"lustre", "@o2ib", lnet("`#` failed: rc = -107"), &server_unreachable},
        {"lustre", "@o2ib", lnet("`#` failed: rc = -110"), &server_unreachable},
        {"lustre", "@o2ib", lnet("`#` rejected: "), &server_unreachable},
        {"lustre", "@o2ib", lnet("`#`: ADDR ERROR"), &server_unreachable},
        {"lustre", "@o2ib", lnet("`#`: ROUTE ERROR"), &server_unreachable},
        {"lustre", "@o2ib", lnet("`#`: UNREACHABLE"), &server_unreachable},
    };
}

}  // namespace ibcheck::explain
