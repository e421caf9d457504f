// The numbers and phrases by which verbs libraries say what went wrong.
#pragma once

#include "ibcheck/explain/event.hpp"

namespace ibcheck::explain {

enum class Vocabulary { none, completions, events, errors };

struct Reason {
    const Cause* cause = nullptr;  // null if it is unknown, or success
    std::optional<unsigned> status;
    size_t length = 0;  // of the phrase
};

Reason reason_of_status(unsigned status);
// mlx5 numbers its completions otherwise than verbs does: syndrome 0x12 is status 9.
Reason reason_of_syndrome(unsigned syndrome);
Reason reason_of_event(unsigned event);
// By the phrase that `text` starts with, whatever the letter case.
Reason reason_of_text(std::string_view text, Vocabulary vocabulary);

}  // namespace ibcheck::explain
