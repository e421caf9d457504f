// libibverbs, its providers, and any program that prints their names or words.
#include "causes.hpp"
#include "explain/scan/format.hpp"

namespace ibcheck::explain {

Formats verbs_formats() {
    using namespace cause;
    using V = Vocabulary;
    const auto warning = [](std::string_view notation, const Cause& cause) {
        return Format{"libibverbs", "libibverbs: ", {needs(after(notation))}, &cause};
    };
    const std::vector event{after("{reason}"), after(R"(\w*( \(\d+\))? on {device}(:{port})?)"),
                            before(R"(\[{host}:mpi_rank_{rank}\].*)")};
    // After an address, it is one of NCCL's trace lines.
    const std::vector status{unless(before("> with status=")), after("{reason}")};
    Formats formats{
        warning(R"(Warning: Driver \S+ does not support the kernel ABI(.*?/sys/class/infiniband/{device})?)", provider),
        warning(R"(Warning: no userspace device-specific driver found( for \S*/{detail} )?)", provider),
        warning("Warning: couldn't load driver '{detail=[^ ']*}'", provider),
        warning("Warning: couldn't open config directory", provider),
        warning("Fatal: couldn't read uverbs ABI version", no_device),
        warning(R"(Warning: RLIMIT_MEMLOCK is {detail=\d+( bytes)?})", low_memlock),
        // mlx5 dumps the completion as 16 words. The 14th ends in the vendor error and the syndrome.
        {"libibverbs",
         "got completion with error:",
         {before("mlx5: {host}: "), after(R"(( [[:xdigit:]]{8}){13} [[:xdigit:]]{4}{vendor_hex=\w\w}{syndrome=\w\w})")},
         &failed_completion,
         V::none,
         echo},

        // Some mail archives drop underscores.
        {"verbs", "IBV_EVENT_", event, nullptr, V::events, inner},
        {"verbs", "IBVEVENT", event, nullptr, V::events, inner},
        {"verbs", "IBV_WC_", status, nullptr, V::completions, inner | echo},
        {"verbs", "IBVWC", status, nullptr, V::completions, inner | echo},
        {"verbs",
         "port error",
         {needs(before(R"([aA]sync\w* event.{0,30})"))},
         nullptr,
         V::events,
         general | inner | echo},
    };
    // As ibv_devinfo, ibstat and perftest print it.
    for (const char* label : {"link_layer:", "Link layer:", "Link type :"})
        formats.push_back(
            {"verbs", label, {needs(after(" ?{detail=(Ethernet|InfiniBand|IB)}"))}, &link_layer, V::none, inner});
    // Those of libibverbs' and the kernel's words that nothing else is likely to print.
    for (const char* words :
         {"transport retry counter exceeded", "Transport retry counter exceeded", "Transport retry count exceeded",
          "RETRY EXCEEDED ERROR", "RECEIVER NOT READY RETRY EXCEEDED", "RNR retry counter exceeded",
          "local length error", "local QP operation error", "local protection error", "Work Request Flushed Error",
          "WR flushed", "memory management operation error", "memory bind operation error", "local access error",
          "remote invalid request error", "remote access error", "remote operation error"})
        formats.push_back({"verbs", words, {}, nullptr, V::completions, general | inner | echo});
    for (const char* words : {"local work queue catastrophic error", "invalid request local work queue error",
                              "local access violation work queue error", "local catastrophic error",
                              "SRQ catastrophic error", "QP fatal error", "QP request error", "QP access error"})
        formats.push_back({"verbs", words, {}, nullptr, V::events, general | inner | echo});
    return formats;
}

}  // namespace ibcheck::explain
