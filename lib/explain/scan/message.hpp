// From the text around an anchor to an event.
#pragma once

#include "format.hpp"

namespace ibcheck::explain {

// The text that a message may take, with its anchor at `start`.
struct Window {
    std::string_view text;
    size_t start;
};

struct Message {
    Fields fields;
    std::string_view rest;         // the window's text after the anchor
    size_t before = 0, after = 0;  // how far its clauses reach from the anchor
};

// Nothing if the text is not of this format.
std::optional<Message> fit_message(const Format& format, Window window);

// Sets all that the fields say, and leaves no cause if nothing is wrong.
// Returns how far the message reaches after the anchor.
size_t interpret(const Format& format, const Message& message, Event& event);

}  // namespace ibcheck::explain
