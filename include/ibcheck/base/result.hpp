#pragma once

#include <string>
#include <system_error>
#include <utility>
#include <variant>

namespace ibcheck {
inline namespace base {

// Why something failed, in words fit for a log line. A decision reads the kind, and never the words.
struct Error {
    std::string message;
    std::errc kind{};  // zero where no caller needs to tell causes apart
};

// "what: " and the text of `number`, an errno value.
inline Error system_error(const std::string& what, int number) {
    return {what + ": " + std::generic_category().message(number), static_cast<std::errc>(number)};
}

template <class T>
class [[nodiscard]] Result {
  public:
    Result() = default;
    Result(T value) : outcome_(std::move(value)) {}
    Result(Error error) : outcome_(std::move(error)) {}

    explicit operator bool() const { return outcome_.index() == 0; }
    T& operator*() { return std::get<0>(outcome_); }
    const T& operator*() const { return std::get<0>(outcome_); }
    T* operator->() { return &**this; }
    const T* operator->() const { return &**this; }
    T value_or(T other) const { return *this ? **this : std::move(other); }
    const Error& error() const { return std::get<1>(outcome_); }

  private:
    std::variant<T, Error> outcome_;
};

// Success is `{}`.
using Status = Result<std::monostate>;

}  // namespace base
}  // namespace ibcheck
