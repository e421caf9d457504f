// From the text around an anchor to an event.
#pragma once

#include "format.hpp"

namespace ibcheck::explain {

struct Message {
    Fields fields;
    size_t before = 0, after = 0;  // how far it reaches from the anchor
};

// False if the text is not of this format.
bool fit(const Format& format, std::string_view before, std::string_view after, Message& message);

// Sets all that the message says, and leaves no cause if it says nothing is wrong. `event` is reused for its memory.
void interpret(const Format& format, std::string_view after, Message& message, Event& event);

}  // namespace ibcheck::explain
