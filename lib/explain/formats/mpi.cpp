// Open MPI's openib, MVAPICH2, uDAPL and libfabric.
#include "causes.hpp"
#include "explain/scan/format.hpp"

namespace ibcheck::explain {

Formats mpi_formats() {
    using namespace cause;
    using V = Vocabulary;
    const std::vector help{after("~Local host: {host}"),      after("~Local device: {device}"),
                           after("~Device: {device}"),        after("~Device name: {device}"),
                           after("~Local adapter: {device}"), after("~Peer host: {peer}"),
                           after("~Memlock limit: {detail}")};
    const Clause mvapich = before("[{host}:mpi_rank_{rank}]~");
    const Clause abort = before("[{rank}`:{host}`] Abort: ~");
    const Clause dapl = before("{host}:`UCM:``SCM:``CMA:``MCM:`{hex}`:{hex}`: `# us(~): `");
    const Clause psm = before("{host}:rank{rank}`.*`: ");
    return {
        {"openib",
         "error polling ",
         {needs(after("* CQ with status {reason}")), before("from {host} `to: {peer} `"), before("from {host} to: * "),
          after("~status number {status}"), after("~vendor error {vendor}")},
         &failed_completion,
         V::completions},
        {"openib",
         "error creating qp ",
         {needs(after("errno says {reason}")), before("[{host}][[~")},
         &failed_call,
         V::errors},
        {"openib", "The InfiniBand retry count between two MPI processes", help, &retry_exceeded, V::none,
         block | sequel},
        {"openib", "\"receiver not ready\" retry count", help, &rnr_exceeded, V::none, block | sequel},
        {"openib", "allocate some locked memory", help, &memlock, V::none, block},
        {"openib", "failed to register memory in the driver", help, &memlock, V::none, block},
        {"openib", "only allow registering part of your physical memory", help, &low_memlock, V::none, block},
        {"openib", "No preset parameters were found", help, &no_presets, V::none, block},
        {"openib", "By default, for Open MPI 4.0 and later", help, &openib_unused, V::none, block},
        {"openib", "There was an error initializing an OpenFabrics device", help, &no_device, V::none,
         block | excusable},
        {"openib", "No OpenFabrics connection schemes reported", help, &no_device, V::none, block},
        {"openib",
         "stack has reported a network error event",
         {needs(after("~Error number: {event}")), help[0]},
         nullptr,
         V::none,
         block},

        // The errno text that follows these is whatever errno held.
        {"mvapich", "Send desc error in msg to ", {needs(after("{peer_rank}")), mvapich}, &failed_completion},
        {"mvapich",
         "wc.status=",
         {needs(after("{status}")), before("Msg from {peer_rank}: "), before("[{rank}->{peer_rank}] "), mvapich},
         nullptr,
         V::none,
         sequel},
        {"mvapich",
         "Got completion with error ",
         {needs(after("*, `vendor `code={vendor}")), after("{status}"), after("IBV_WC_{reason}"),
          after("~dest rank={peer_rank}"), mvapich, abort, before("[{host}:{rank}] ")},
         &failed_completion,
         V::completions,
         sequel},
        {"mvapich",
         "Got FATAL event ",
         {after("{event}"), after("IBV_EVENT_{reason}"), mvapich, abort},
         nullptr,
         V::events},

        {"udapl",
         "DTO completion ERR",
         {needs(after("`OR`: `status `{status}")), after("~vendor_err {vendor}` - {peer}`"), dapl},
         nullptr,
         V::none,
         sequel},
        {"udapl", "dapl async_event", {needs(after("`:` * `(*) `* {event}")), dapl}},

        {"libfabric", "OFI addrinfo() failed", {}, &no_provider},
        {"libfabric", "OFI endpoint open failed", {}, &no_provider},
        {"libfabric", "OFI poll failed", {}, &failed_completion},
        {"libfabric", "Unable to initialize verbs NIC ", {after("/sys/class/infiniband/{device}"), psm}, &no_device},
        {"libfabric", "PSM3 can't open nic unit", {psm}, &no_device},
        // The number after prov_err is a verbs status only under that provider, so the words decide.
        {"libfabric", "fi_cq_readerr: ", {after("err: ~prov_err: {reason}")}, &failed_completion, V::completions},
    };
}

}  // namespace ibcheck::explain
