#include "causes.hpp"
#include "explain/scan/format.hpp"

namespace ibcheck::explain {

Formats nccl_formats() {
    using namespace cause;
    using V = Vocabulary;
    // The number in brackets is the GPU, not the rank.
    const Clause header = before("{host}:#:# `[#] `* `(*) `NCCL WARN ~");
    const Clause info = before("{host}:#:# `[#] `NCCL INFO ");
    // Trace builds print every completion. PyTorch repeats a warning with its tag, but without its level.
    const std::vector completion{needs(before("NET/*` `: ")),
                                 unless(before("TRACE NET/*` `: ")),
                                 unless(before("INFO NET/*` `: ")),
                                 needs(after("`from peer {peer}* `with `error ``status=``IBV_WC_*(`{status}")),
                                 after("~vendor` err ``_err=`{vendor}"),
                                 after("~remoteGid`s`` `{address}"),
                                 after("~hca {device}"),
                                 header};
    const std::vector async{needs(after("` on * (*)`` `: {reason}")), before("NET/IB` `: {device}:{port} "), header};
    return {
        {"nccl", "Got completion ", completion},
        {"nccl",
         "Call to ibv_",
         {needs(after("* failed` with ``error ``errno ``# `{reason}")), unless(before("INFO ")),
          after("~on dev {device}:{port}"), after("~remote GID {address}"), header},
         &failed_call,
         V::errors},
        {"nccl", "Unable to open device ", {needs(before("NET/*` `: ")), after("{device}"), header}, &no_device},
        {"nccl",
         "No device found",
         {needs(before("NET/IB` `: ")), before("{host}:#:# `[#] `NCCL INFO NET/IB` `: ")},
         &no_device},
        {"nccl", "Using network Socket", {info}, &sockets},
        {"nccl", "device is incompatible with the local ", {after("[#]{device}:{port}"), header}, &mixed_links},
        {"nccl", "Got async event", async, &routine_event, V::events},
        {"nccl", "Got async error event", async, &failed_completion, V::events},
        {"nccl", "Got non-fatal async event", async, &routine_event, V::events},
        {"nccl", "async fatal event", async, &qp_fatal, V::events},
    };
}

}  // namespace ibcheck::explain
