#include "reader.hpp"

#include <algorithm>

#include "explain/formats/causes.hpp"
#include "hosts.hpp"
#include "message.hpp"

namespace ibcheck::explain {
namespace {

// How far a message may reach from its anchor.
constexpr size_t reach_before = 240, reach_after = 320, reach_of_block = 3000;
// Text is read in batches, and its last part waits for what may follow.
constexpr size_t batch = 64 * 1024, held_back = 4096;
constexpr size_t longest_text = 400;

}  // namespace

LogReader::LogReader(size_t file, Recent::Sink sink) : file_(file), recent_(std::move(sink)) {
    // So that the first word, like any other, has a space before it.
    flow_.append(".\r");
}

void LogReader::feed(std::string_view bytes) {
    for (size_t start = 0; start < bytes.size(); start += batch) {
        flow_.append(bytes.substr(start, batch));
        if (flow_.text().size() < batch) continue;
        read_until(flow_.text().size() - held_back);
        const size_t done = searched_ - reach_before;
        flow_.forget(done);
        searched_ -= done;
        taken_ -= std::min(taken_, done);
    }
}

void LogReader::close() {
    flow_.close();
    read_until(flow_.text().size());
    recent_.flush();
}

void LogReader::read_until(size_t limit) {
    find_anchors(flow_.text(), hits_);
    for (size_t hit = 0; hit < hits_.size() && hits_[hit].start < limit; ++hit) {
        if (hits_[hit].start >= std::max(searched_, taken_)) read_message(hit);
    }
    searched_ = limit;
}

// A message ends before the next one's anchor, so that it takes none of that one's fields.
size_t LogReader::bound_of(size_t hit) const {
    const Hit& own = hits_[hit];
    const bool is_block = own.format->is(block);
    size_t bound = std::min(own.end() + (is_block ? reach_of_block : reach_after), flow_.text().size());
    for (size_t next = hit + 1; next < hits_.size() && hits_[next].start < bound; ++next) {
        const Format& format = *hits_[next].format;
        const bool parts = is_block ? format.is(block) : !format.is(inner) || &format == own.format;
        if (parts && hits_[next].start >= own.end()) bound = hits_[next].start;
    }
    if (!is_block) return bound;
    return std::min(flow_.text().substr(0, bound).find("----------", own.end()), bound);
}

void LogReader::read_message(size_t hit) {
    const Format& format = *hits_[hit].format;
    const size_t start = hits_[hit].start, end = hits_[hit].end();
    const size_t floor = std::max(taken_, start - std::min(start, reach_before)), bound = bound_of(hit);
    const std::string_view text = flow_.text(), after = text.substr(end, bound - end);
    Message message;
    if (!fit(format, text.substr(floor, start - floor), after, message)) return;
    Event& event = recent_.draft();
    interpret(format, after, message, event);
    if (event.cause == nullptr && !format.is(sequel)) return;

    const size_t first = start - message.before + (text[start - message.before] == ' ' ? 1 : 0);
    const size_t last = end + message.after;
    const Flow::Line& line = flow_.line_at(first);
    const size_t quoted = std::max(line.start, floor);
    event.file = file_;
    event.line = line.number;
    if (!line.host.empty() && (event.host.empty() || is_container_id(event.host))) event.host = short_name(line.host);
    event.text = text.substr(quoted, std::min(flow_.end_of_line(last - 1) - quoted, longest_text));
    taken_ = format.is(block) ? end : last;

    if (event.cause == &cause::openib_unused) openib_is_unused_ = true;
    if (format.is(excusable) && openib_is_unused_) event.cause = &cause::openib_unused;
    if (event.cause != nullptr)
        event.weight = std::min(event.cause->weight, format.is(echo) ? Weight::symptom : Weight::error);
    recent_.commit(format, message.fields[Field::process]);
}

}  // namespace ibcheck::explain
