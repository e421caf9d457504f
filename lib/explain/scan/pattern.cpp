#include "pattern.hpp"

#include <algorithm>
#include <cstring>
#include <stdexcept>
#include <string>

namespace ibcheck::explain {
namespace {

constexpr unsigned digits = 1, alphanumerics = 2, name_letters = 4, address_letters = 8, hex_digits = 16;
constexpr size_t longest_run = 128;
constexpr size_t no_match = std::string_view::npos;

constexpr auto classes = [] {
    std::array<unsigned char, 256> table{};
    const auto mark = [&table](std::string_view letters, unsigned char bits) {
        for (const char letter : letters) table[static_cast<unsigned char>(letter)] = bits;
    };
    mark("0123456789", digits | hex_digits | alphanumerics | name_letters | address_letters);
    mark("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ", alphanumerics | name_letters | address_letters);
    mark("abcdef", hex_digits | alphanumerics | name_letters | address_letters);
    mark("._-", name_letters | address_letters);
    mark(":", address_letters);
    return table;
}();

bool among(char letter, unsigned letters) {
    return (classes[static_cast<unsigned char>(letter)] & letters) != 0;
}

struct FieldForm {
    std::string_view name;
    Field field;
    unsigned letters;
};
constexpr std::array<FieldForm, 18> field_forms{{
    {"host", Field::host, name_letters},
    {"process", Field::process, digits},
    {"rank", Field::rank, digits},
    {"device", Field::device, name_letters},
    {"port", Field::port, digits},
    {"peer", Field::peer, address_letters},
    {"address", Field::address, address_letters},
    {"lid", Field::lid, digits},
    {"peer_rank", Field::peer_rank, digits},
    {"status", Field::status, digits},
    {"syndrome", Field::syndrome, alphanumerics},
    {"vendor", Field::vendor, alphanumerics},
    {"event", Field::event, digits},
    {"reason", Field::reason, 0},
    {"detail", Field::detail, name_letters},
    {"near", Field::near, name_letters},
    {"far", Field::far, name_letters},
    {"hex", Field::none, hex_digits},
}};

}  // namespace

// Positions count from the end where matching starts, so that one algorithm serves both directions.
template <Direction Way>
class Pattern::Matcher {
  public:
    Matcher(const std::vector<Step>& steps, std::string_view text, Fields& fields)
        : steps_(steps), text_(text), fields_(fields) {}

    size_t from(size_t index, size_t position) {
        for (; index < steps_.size(); ++index) {
            const Step& step = steps_[index];
            if (step.op == Op::literal) {
                if (!has(step.text, position)) return no_match;
                position += step.text.size();
            } else if (step.op == Op::option) {
                if (const size_t end = from(index + 1, position); end != no_match) return end;
                index = step.skip_to - 1;
            } else if (step.op == Op::rest) {
                keep(step, position, text_.size());
            } else {
                return step.op == Op::run ? run(index, position) : wildcard(index, position);
            }
        }
        return position;
    }

  private:
    static constexpr bool forward = Way == Direction::forward;

    static char lead(std::string_view literal) { return forward ? literal.front() : literal.back(); }
    char at(size_t position) const { return *address(position, 1); }
    const char* address(size_t position, size_t length) const {
        return text_.data() + (forward ? position : text_.size() - position - length);
    }

    bool has(std::string_view literal, size_t position) const {
        return position + literal.size() <= text_.size() && at(position) == lead(literal) &&
               (literal.size() == 1 ||
                std::memcmp(address(position, literal.size()), literal.data(), literal.size()) == 0);
    }

    // The next place where `letter` stands, else the text's size.
    size_t seek(char letter, size_t position) const {
        const size_t left = text_.size() - position;
        if (left == 0) return position;
        const void* found =
            forward ? std::memchr(address(position, left), letter, left) : memrchr(text_.data(), letter, left);
        if (found == nullptr) return text_.size();
        const auto offset = static_cast<size_t>(static_cast<const char*>(found) - text_.data());
        return forward ? offset : text_.size() - 1 - offset;
    }

    void keep(const Step& step, size_t start, size_t stop) {
        if (fields_[step.field].empty()) fields_[step.field] = {address(start, stop - start), stop - start};
    }

    size_t take(size_t index, size_t start, size_t stop) {
        const size_t end = from(index + 1, stop);
        if (end != no_match) keep(steps_[index], start, stop);
        return end;
    }

    size_t run(size_t index, size_t start) {
        const unsigned letters = steps_[index].letters;
        const size_t limit = std::min(text_.size(), start + longest_run);
        size_t stop = start;
        while (stop < limit && among(at(stop), letters)) ++stop;
        return stop == start || stop == start + longest_run ? no_match : take(index, start, stop);
    }

    size_t wildcard(size_t index, size_t start) {
        const size_t limit =
            steps_[index].op == Op::word ? std::min(seek(' ', start), start + longest_run) : text_.size();
        const bool leaps = index + 1 < steps_.size() && steps_[index + 1].op == Op::literal;
        for (size_t stop = start; stop <= limit; ++stop) {
            if (leaps) {
                const std::string_view literal = steps_[index + 1].text;
                if (stop = seek(lead(literal), stop); stop > limit) break;
                if (!has(literal, stop)) continue;
            }
            if (const size_t end = take(index, start, stop); end != no_match) return end;
        }
        return no_match;
    }

    const std::vector<Step>& steps_;
    std::string_view text_;
    Fields& fields_;
};

Pattern::Step Pattern::field_step(std::string_view name) {
    const Op op = name[0] == '*' ? Op::word : name[0] == '~' ? Op::gap : name == "reason" ? Op::rest : Op::run;
    if (op == Op::word || op == Op::gap) name.remove_prefix(1);
    for (const FieldForm& form : field_forms) {
        if (form.name == name) return {.op = op, .field = form.field, .letters = form.letters};
    }
    throw std::logic_error("a log format names the unknown field " + std::string(name));
}

Pattern::Pattern(std::string_view notation, Direction direction) : direction_(direction) {
    std::vector<Step> written;
    for (size_t length = 1; !notation.empty(); notation.remove_prefix(length), length = 1) {
        switch (notation[0]) {
            case '#':
                written.push_back({.op = Op::run, .field = Field::none, .letters = digits});
                break;
            case '*':
                written.push_back({.op = Op::word});
                break;
            case '~':
                written.push_back({.op = Op::gap});
                break;
            case '`':
                written.push_back({.op = Op::option});
                break;
            case '{':
                length = notation.find('}') + 1;
                written.push_back(field_step(notation.substr(1, length - 2)));
                break;
            default:
                length = std::min(notation.find_first_of("#*~`{"), notation.size());
                written.push_back({.op = Op::literal, .text = notation.substr(0, length)});
        }
    }
    if (direction == Direction::backward) std::reverse(written.begin(), written.end());

    // Of each pair of marks, the first stays and learns where the second stood.
    size_t open = no_match;
    for (const Step& step : written) {
        if (step.op == Op::option && open != no_match) {
            steps_[open].skip_to = steps_.size();
            open = no_match;
            continue;
        }
        if (step.op == Op::option) open = steps_.size();
        steps_.push_back(step);
    }
    if (open != no_match) throw std::logic_error("a log format has an unpaired `");
}

std::optional<size_t> Pattern::match(std::string_view text, Fields& fields) const {
    const size_t length = direction_ == Direction::forward
                              ? Matcher<Direction::forward>(steps_, text, fields).from(0, 0)
                              : Matcher<Direction::backward>(steps_, text, fields).from(0, 0);
    return length == no_match ? std::nullopt : std::optional(length);
}

bool Pattern::may_start_with(char letter) const {
    const Step& first = steps_.front();
    if (first.op == Op::literal) return first.text[0] == letter;
    return first.op != Op::run || among(letter, first.letters);
}

}  // namespace ibcheck::explain
