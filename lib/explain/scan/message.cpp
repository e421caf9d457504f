#include "message.hpp"

#include <algorithm>
#include <charconv>

#include "hosts.hpp"
#include "ibcheck/base/text.hpp"

namespace ibcheck::explain {
namespace {

// Vendor error 81 and vendor error 0x81 both occur, and are not the same.
std::optional<unsigned> number_in(std::string_view text, int base = 10) {
    if (text.empty()) return std::nullopt;
    const bool is_hex = text.size() > 2 && text[0] == '0' && text[1] == 'x';
    unsigned value = 0;
    const char* const end = text.data() + text.size();
    const auto [stop, error] = std::from_chars(text.data() + (is_hex ? 2 : 0), end, value, is_hex ? 16 : base);
    return error == std::errc() && stop == end ? std::optional(value) : std::nullopt;
}

Reason reason_of(const Format& format, const Fields& fields) {
    if (const auto status = number_in(fields[Field::status])) return reason_of_status(*status);
    if (const auto syndrome = number_in(fields[Field::syndrome], 16)) return reason_of_syndrome(*syndrome);
    if (const auto event = number_in(fields[Field::event])) return reason_of_event(*event);
    const Reason reason = reason_of_text(format.is(general) ? format.anchor : fields[Field::reason], format.vocabulary);
    return reason.cause != nullptr ? reason : Reason{format.cause};
}

void name_peer(const Fields& fields, Event& event) {
    const std::string_view name = short_name(fields[Field::peer]), address = short_name(fields[Field::address]);
    event.peer = name.empty() ? address : name;
    if (!name.empty()) event.peer_address = address;
    event.peer_is_port = name.empty();
    if (!event.peer.empty()) return;
    if (!fields[Field::lid].empty()) event.peer.append(lid_label).append(fields[Field::lid]);
    if (!fields[Field::peer_rank].empty()) event.peer.append(rank_label).append(fields[Field::peer_rank]);
}

}  // namespace

std::optional<Message> fit_message(const Format& format, Window window) {
    const std::string_view before = window.text.substr(0, window.start);
    Message message{.rest = window.text.substr(window.start + format.anchor.size())};
    for (const Clause& clause : format.clauses) {
        const bool forward = clause.pattern.direction() == Direction::forward;
        const std::optional<size_t> length = clause.pattern.match(forward ? message.rest : before, message.fields);
        if (clause.need == (length ? Clause::Need::forbidden : Clause::Need::required)) return std::nullopt;
        size_t& reach = forward ? message.after : message.before;
        reach = std::max(reach, length.value_or(0));
    }
    return message;
}

size_t interpret(const Format& format, const Message& message, Event& event) {
    const Fields& fields = message.fields;
    const Reason reason = reason_of(format, fields);
    event.cause = reason.cause;
    event.status = reason.status;
    event.source = format.source;
    event.host = short_name(fields[Field::host]);
    event.device = fields[Field::device];
    event.detail = fields[Field::detail];
    event.address = short_name(fields[Field::own_address]);
    name_peer(fields, event);
    event.rank = number_in(fields[Field::rank]);
    event.port = number_in(fields[Field::port]);
    event.vendor_error = number_in(fields[Field::vendor]);
    if (!event.vendor_error) event.vendor_error = number_in(fields[Field::vendor_hex], 16);
    if (reason.length == 0 || format.is(general)) return message.after;
    return std::max(message.after,
                    static_cast<size_t>(fields[Field::reason].data() - message.rest.data()) + reason.length);
}

}  // namespace ibcheck::explain
