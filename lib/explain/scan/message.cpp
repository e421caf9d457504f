#include "message.hpp"

#include <algorithm>
#include <limits>

#include "hosts.hpp"
#include "ibcheck/base/text.hpp"

namespace ibcheck::explain {
namespace {

// Vendor error 81 and vendor error 0x81 both occur, and are not the same.
std::optional<unsigned> number(std::string_view text, int base = 10) {
    if (text.empty()) return std::nullopt;
    const std::optional<uint64_t> value = parse_unsigned(text, starts_with(text, "0x") ? 16 : base);
    if (!value || *value > std::numeric_limits<unsigned>::max()) return std::nullopt;
    return static_cast<unsigned>(*value);
}

Reason reason_of(const Format& format, const Fields& fields) {
    if (const auto status = number(fields[Field::status])) return reason_of_status(*status);
    if (const auto syndrome = number(fields[Field::syndrome], 16)) return reason_of_syndrome(*syndrome);
    if (const auto event = number(fields[Field::event])) return reason_of_event(*event);
    const Reason reason = reason_of_text(fields[Field::reason], format.vocabulary);
    return reason.cause != nullptr ? reason : Reason{format.cause};
}

// Most fields are empty, and clearing is much cheaper than assigning.
void set(std::string& member, std::string_view value) {
    member.clear();
    if (!value.empty()) member.append(value);
}

void name_peer(const Fields& fields, Event& event) {
    const std::string_view name = short_name(fields[Field::peer]), address = short_name(fields[Field::address]);
    set(event.peer, name.empty() ? address : name);
    set(event.peer_address, name.empty() ? "" : address);
    if (!event.peer.empty()) return;
    if (!fields[Field::lid].empty()) event.peer.append(lid_label).append(fields[Field::lid]);
    if (!fields[Field::peer_rank].empty()) event.peer.append(rank_label).append(fields[Field::peer_rank]);
}

}  // namespace

bool fit(const Format& format, std::string_view before, std::string_view after, Message& message) {
    for (const Clause& clause : format.clauses) {
        const bool forward = clause.pattern.direction() == Direction::forward;
        const std::optional<size_t> length = clause.pattern.match(forward ? after : before, message.fields);
        if (clause.need == (length ? Clause::Need::forbidden : Clause::Need::required)) return false;
        size_t& reach = forward ? message.after : message.before;
        reach = std::max(reach, length.value_or(0));
    }
    return true;
}

void interpret(const Format& format, std::string_view after, Message& message, Event& event) {
    const Fields& fields = message.fields;
    const Reason reason = reason_of(format, fields);
    if (reason.length > 0) {
        const auto start = static_cast<size_t>(fields[Field::reason].data() - after.data());
        message.after = std::max(message.after, start + reason.length);
    }
    event.cause = reason.cause;
    event.status = reason.status;
    event.source = format.source;
    set(event.host, short_name(fields[Field::host]));
    set(event.device, fields[Field::device]);
    set(event.detail, fields[Field::detail]);
    name_peer(fields, event);
    event.rank = number(fields[Field::rank]);
    event.port = number(fields[Field::port]);
    event.vendor_error = number(fields[Field::vendor]);
    if (format.refine != nullptr) message.after = std::max(message.after, format.refine(fields, after, event));
}

}  // namespace ibcheck::explain
