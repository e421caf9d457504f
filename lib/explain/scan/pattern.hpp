// The notation in which log formats are written:
//
//     #         digits                  {host}     a field, made of the characters that such a field has
//     *         part of one word         {*detail}  the same as *, kept as a field
//     ~         any text                {~detail}  the same as ~, kept as a field
//     `text`    may be absent           {reason}   all that follows, to be looked up among known phrases
//
// {hex} is hexadecimal digits, not kept. * and ~ take as little as they can. All else stands for itself.
#pragma once

#include <array>
#include <optional>
#include <string_view>
#include <vector>

namespace ibcheck::explain {

enum class Field {
    host,
    process,
    rank,
    device,
    port,
    peer,
    address,
    lid,
    peer_rank,
    status,
    syndrome,
    vendor,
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
    std::array<std::string_view, static_cast<size_t>(Field::none) + 1> values_;
};

enum class Direction { forward, backward };

class Pattern {
  public:
    // `notation` must outlive the pattern.
    Pattern(std::string_view notation, Direction direction);

    // How much it matches at the start of `text`, or backward at its end. Only a match sets fields, and only empty
    // ones.
    std::optional<size_t> match(std::string_view text, Fields& fields) const;
    // A cheap way to rule out a forward match.
    bool may_start_with(char letter) const;
    Direction direction() const { return direction_; }

  private:
    enum class Op { literal, run, word, gap, rest, option };
    struct Step {
        Op op;
        std::string_view text;
        Field field = Field::none;
        unsigned letters = 0;  // of a run
        size_t skip_to = 0;    // of an option
    };
    template <Direction>
    class Matcher;

    static Step field_step(std::string_view name);

    std::vector<Step> steps_;  // in the order they are tried
    Direction direction_;
};

}  // namespace ibcheck::explain
