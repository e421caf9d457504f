#include "pattern.hpp"

#include <fmt/format.h>

#include <stdexcept>

#include "ibcheck/base/text.hpp"

namespace ibcheck::explain {
namespace {

constexpr size_t longest_field = 128, most_groups = 8;
constexpr std::string_view number = R"(\d+)", word = R"(\w+)", name = R"([\w.-]+)", address = R"([\w.:-]+)";

struct FieldForm {
    std::string_view name;
    Field field;
    std::string_view form;
};
constexpr std::array<FieldForm, 19> field_forms{{
    {"host", Field::host, name},       {"process", Field::process, number},
    {"rank", Field::rank, number},     {"device", Field::device, name},
    {"port", Field::port, number},     {"own_address", Field::own_address, address},
    {"peer", Field::peer, address},    {"address", Field::address, address},
    {"lid", Field::lid, number},       {"peer_rank", Field::peer_rank, number},
    {"status", Field::status, number}, {"syndrome", Field::syndrome, word},
    {"vendor", Field::vendor, word},   {"vendor_hex", Field::vendor_hex, word},
    {"event", Field::event, number},   {"reason", Field::reason, ""},
    {"detail", Field::detail, name},   {"near", Field::near, name},
    {"far", Field::far, name},
}};

const FieldForm& form_of(std::string_view field) {
    for (const FieldForm& form : field_forms) {
        if (form.name == field) return form;
    }
    throw std::logic_error("a log format names the unknown field " + std::string(field));
}

// Of the text that starts with a brace, up to its partner.
size_t braced_length(std::string_view text) {
    size_t length = 1;
    for (int depth = 1; depth > 0; ++length) {
        if (text.at(length) == '{') ++depth;
        if (text.at(length) == '}') --depth;
    }
    return length;
}

}  // namespace

std::unique_ptr<RE2> compile_regex(const std::string& expression) {
    RE2::Options options(RE2::Quiet);
    // Logs hold any bytes.
    options.set_encoding(RE2::Options::EncodingLatin1);
    options.set_never_capture(true);
    // A limit, which only the largest expressions come near. With less, RE2 may give up its DFA.
    options.set_max_mem(24 << 20);
    auto regex = std::make_unique<RE2>(expression, options);
    if (!regex->ok()) throw std::logic_error("a log format is wrong: " + regex->error() + " in " + expression);
    return regex;
}

std::optional<std::string_view> find_match(const RE2& regex, std::string_view text) {
    re2::StringPiece found;
    if (!regex.Match({text.data(), text.size()}, 0, text.size(), RE2::UNANCHORED, &found, 1)) return std::nullopt;
    return std::string_view(found.data(), found.size());
}

Pattern::Pattern(std::string_view notation, Direction direction)
    : starts_with_field_(notation[0] == '{'), direction_(direction) {
    static size_t groups = 0;  // RE2 wants each name once
    if (direction == Direction::backward) fields_.push_back(Field::none);
    for (size_t length = 1; !notation.empty(); notation.remove_prefix(length), length = 1) {
        if (notation[0] != '{' || is_digit(notation.at(1))) {
            body_ += notation[0];
            continue;
        }
        length = braced_length(notation);
        const std::string_view inside = notation.substr(1, length - 2);
        const size_t equals = inside.find('=');
        const FieldForm& field = form_of(inside.substr(0, equals));
        fields_.push_back(field.field);
        body_ += fmt::format("(?P<f{}>{})", ++groups,
                             equals == std::string_view::npos ? field.form : inside.substr(equals + 1));
    }
}

// RE2 finds a match's ends quickly and its fields slowly, so a gap is kept out of the match where it can be.
std::string Pattern::expression() const {
    constexpr std::string_view gap = ".*?";
    if (direction_ == Direction::forward)
        return starts_with(body_, gap) ? body_.substr(gap.size()) : "^(" + body_ + ")";
    if (!contains(body_, ".*")) return "(?P<all>" + body_ + ")$";
    // With a gap, the start must be the nearest one. That of a field would be its last letter, but for the boundary.
    return fmt::format("^.*{}(?P<all>{})$", starts_with_field_ ? R"((^|[^\w.-]))" : "", body_);
}

std::optional<size_t> Pattern::match(std::string_view text, Fields& fields) const {
    if (!regex_) regex_ = compile_regex(expression());
    std::array<re2::StringPiece, most_groups> groups;
    const auto count = static_cast<int>(fields_.size() + 1);
    if (!regex_->Match({text.data(), text.size()}, 0, text.size(), RE2::UNANCHORED, groups.data(), count))
        return std::nullopt;
    for (size_t i = 0; i < fields_.size(); ++i) {
        const std::string_view value(groups.at(i + 1).data(), groups.at(i + 1).size());
        if (fields_[i] == Field::none || value.data() == nullptr || !fields[fields_[i]].empty()) continue;
        if (fields_[i] == Field::reason) {
            fields[Field::reason] = text.substr(static_cast<size_t>(value.data() - text.data()));
        } else if (value.size() <= longest_field) {
            fields[fields_[i]] = value;
        }
    }
    if (direction_ == Direction::backward) return groups[1].size();
    return static_cast<size_t>(groups[0].data() - text.data()) + groups[0].size();
}

}  // namespace ibcheck::explain
