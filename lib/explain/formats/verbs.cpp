// libibverbs, its providers, the kernel, and any program that prints the names in verbs.h.
#include "causes.hpp"
#include "explain/scan/format.hpp"
#include "ibcheck/base/text.hpp"

namespace ibcheck::explain {
namespace {

// mlx5 dumps the completion as 16 words. The 14th ends in the vendor error and the syndrome.
size_t read_dump(const Fields&, std::string_view text, Event& event) {
    constexpr size_t word = 9, length = 16 * word;
    if (text.size() < length) return 0;
    for (size_t start = 0; start < length; start += word) {
        if (text[start] != ' ') return 0;
    }
    const auto codes = parse_unsigned(text.substr(13 * word + 5, 4), 16);
    const Reason reason = reason_of_syndrome(static_cast<unsigned>(codes.value_or(0) & 0xffU));
    if (!codes || !reason.status) return 0;
    event.cause = reason.cause;
    event.status = reason.status;
    event.vendor_error = static_cast<unsigned>(*codes >> 8U);
    return length;
}

}  // namespace

Formats verbs_formats() {
    using namespace cause;
    using V = Vocabulary;
    const auto warning = [](std::string_view notation, const Cause& cause) {
        return Format{"libibverbs", "libibverbs: ", {needs(after(notation))}, &cause};
    };
    return {
        warning("Warning: Driver * does not support the kernel ABI`~/sys/class/infiniband/{device}`", provider),
        warning("Warning: no userspace device-specific driver found` for */{detail} `", provider),
        warning("Warning: couldn't load driver '{*detail}'", provider),
        warning("Warning: couldn't open config directory", provider),
        warning("Fatal: couldn't read uverbs ABI version", no_device),
        warning("Warning: RLIMIT_MEMLOCK is {~detail}.", low_memlock),
        {"libibverbs",
         "got completion with error:",
         {before("mlx5: {host}: ")},
         &failed_completion,
         V::none,
         echo,
         read_dump},

        {"kernel",
         "mlx5_cmd_",
         {needs(after("*:#:(pid #): {detail}(~failed")), before("mlx5_core {*device}: ")},
         &firmware_refusal},
        {"kernel",
         "available PCIe bandwidth, limited by ",
         {needs(before("_core {*device}: * Gb/s ")), after("{~detail} link")},
         &narrow_slot},

        {"verbs",
         "IBV_EVENT_",
         {after("{reason}"), after("*` (#)` on {device}`:{port}`"), before("[{host}:mpi_rank_{rank}]~")},
         nullptr,
         V::events,
         inner},
        // After an address, it is one of NCCL's trace lines.
        {"verbs",
         "IBV_WC_",
         {needs(before("status`:`` ``=`` `")), unless(before("> with status=")), after("{reason}")},
         nullptr,
         V::completions,
         inner | echo},
    };
}

}  // namespace ibcheck::explain
