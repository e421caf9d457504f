// A regular expression in RE2's syntax, with fields:
//
//     {host}          a field, made of the characters that such a field has
//     {detail=REGEX}  a field of that form
//     {reason}        marks where a known phrase may start, and takes no text
#pragma once

#include <re2/re2.h>

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ibcheck::explain {

// It works on bytes, and only its named groups capture.
std::unique_ptr<RE2> compile_regex(const std::string& expression);
// The first match.
std::optional<std::string_view> find_match(const RE2& regex, std::string_view text);

enum class Field {
    host,
    process,
    rank,
    device,
    port,
    own_address,
    peer,     // a name, or an address of which a host has only one
    address,  // of one of the peer's ports
    lid,
    peer_rank,
    status,
    syndrome,
    vendor,
    vendor_hex,
    event,
    reason,
    detail,
    near,
    far,
    none
};

class Fields {
  public:
    std::string_view& operator[](Field field) { return values_[static_cast<size_t>(field)]; }
    std::string_view operator[](Field field) const { return values_[static_cast<size_t>(field)]; }

  private:
    std::array<std::string_view, static_cast<size_t>(Field::none)> values_;
};

enum class Direction { forward, backward };

class Pattern {
  public:
    Pattern(std::string_view notation, Direction direction);

    // How much it matches at the start of `text`, or backward at its end, where a .* takes as little as it can.
    // Only a match sets fields, and only empty ones.
    std::optional<size_t> match(std::string_view text, Fields& fields) const;
    Direction direction() const { return direction_; }
    // For use within a larger expression.
    const std::string& body() const { return body_; }

  private:
    std::string expression() const;

    std::string body_;
    bool starts_with_field_;
    std::vector<Field> fields_;  // by group, from 1
    Direction direction_;
    mutable std::shared_ptr<RE2> regex_;  // compiled at its first use
};

}  // namespace ibcheck::explain
