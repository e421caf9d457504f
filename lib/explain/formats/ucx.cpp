#include "causes.hpp"
#include "explain/scan/format.hpp"

namespace ibcheck::explain {

Formats ucx_formats() {
    using namespace cause;
    using V = Vocabulary;
    const Clause header = before("[{host}:{process}` `:*] *.c:~");
    const Clause not_debug = unless(before("UCX DEBUG `*: `"));
    const Clause gid = after("~dgid={address}");
    const std::vector call{not_debug, needs(after("*(~ failed: {reason}")), header, before("ERROR {device}: "),
                           after("~(current: {~detail})")};
    return {
        {"ucx",
         "(synd 0x",
         {needs(after("{syndrome} vend {vendor}")), header, before("on {device}:{port}`/*` "),
          before("Error on {device}:{port} QP ~")}},
        // The second line, from 1.8 on. On RoCE dlid holds a UDP port, so a GID is preferred to it.
        {"ucx",
         "[rqpn 0x",
         {header, after("{hex} rlid {lid}"), after("{hex} rmac * sgix # dgid {address}"),
          after("{hex} dlid={lid}` sl=# port=# src_path_bits=#`` dgid={address}`")},
         nullptr,
         V::none,
         sequel},
        {"ucx",
         "completion with error on qp ",
         {needs(after("*: {reason}")), after("~syndrome {vendor}"), header},
         &failed_completion,
         V::completions},
        {"ucx",
         "completion with error: ",
         {needs(after("~[qpn ~vendor_err {vendor}")), unless(before("got ")), after("{reason}"), header},
         &failed_completion,
         V::completions,
         inner},
        {"ucx",
         "Endpoint timeout was not handled",
         {after(" for ep * - */{device}:{port}"), header},
         &endpoint_timeout},
        {"ucx", "unhandled timeout error", {header}, &endpoint_timeout},
        {"ucx", "IB Async event on ", {needs(after("{device}`:{port}`: {reason}")), header}, &routine_event, V::events},
        {"ucx",
         "ibv_create_ah(",
         {needs(after("~) ~failed: {reason}")), not_debug, gid, after("~ on {device} failed"), header},
         &failed_call,
         V::errors},
        {"ucx", "ibv_create_", call, &failed_call, V::errors, inner},
        {"ucx", "ibv_reg_", call, &failed_call, V::errors, inner},
        {"ucx", "mlx5dv_", call, &failed_call, V::errors, inner},
        {"ucx", "Please set max locked memory", {header, after("~(current: {~detail})")}, &memlock, V::none, inner},
    };
}

}  // namespace ibcheck::explain
