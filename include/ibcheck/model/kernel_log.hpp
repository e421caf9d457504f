// What the kernel has logged about adapters since the boot.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "ibcheck/base/time.hpp"

namespace ibcheck {
inline namespace model {

struct KernelMessage {
    enum class Kind {
        Syndrome,   // the firmware reports an error, or has missed its heartbeat, and may still work
        Failure,    // the firmware or the card has failed
        Outage,     // it stopped answering, as it also does when somebody resets it
        Recovery,   // it is back
        Warning,    // it still works
        BadModule,  // of its cable
    };
    Kind kind = Kind::Failure;
    uint64_t number = 0;
    Seconds at{0};  // since boot, by the kernel's log clock, which drifts
    std::string pci, text;
    bool needs_reset = false;  // by the driver's or the firmware's word
};

struct KernelLog {
    uint64_t next = 0;  // the number that the kernel's next message of any kind will have
    std::vector<KernelMessage> messages;
};

}  // namespace model
}  // namespace ibcheck
