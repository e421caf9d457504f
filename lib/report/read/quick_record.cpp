#include "quick_record.hpp"

#include <algorithm>
#include <charconv>

namespace ibcheck {
namespace {

// Each `read` consumes one value, or gives false.
class Cursor {
  public:
    explicit Cursor(std::string_view text) : rest_(text) {}

    bool read_whole(Record& record) {
        unsigned present = 0;
        const auto member = [&](std::string_view key) {
            for (size_t i = 0; i < required_members.size(); ++i) present |= key == required_members.at(i) ? 1U << i : 0;
            return read_member(key, record);
        };
        return read_object(member) && rest_.empty() && present + 1 == 1U << required_members.size();
    }

  private:
    // The visitor that finds one member of a structure by its name.
    struct Member {
        Cursor& cursor;
        std::string_view key;
        bool done = false;

        template <class T>
        void operator()(std::string_view name, T& value) {
            if (name == key) done = cursor.read(value);
        }
        template <class T>
        void sparse(std::string_view name, T& value) {
            (*this)(name, value);
        }
    };

    void skip_blanks() {
        while (!rest_.empty() && rest_.front() == ' ') rest_.remove_prefix(1);
    }

    bool take(char mark) {
        skip_blanks();
        if (rest_.empty() || rest_.front() != mark) return false;
        rest_.remove_prefix(1);
        return true;
    }

    bool quoted(std::string_view& text) {
        const size_t end = take('"') ? rest_.find('"') : std::string_view::npos;
        if (end == std::string_view::npos) return false;
        text = rest_.substr(0, end);
        rest_.remove_prefix(end + 1);
        return true;
    }

    template <class Item>
    bool read_list(char open, char close, Item item) {
        if (!take(open)) return false;
        if (take(close)) return true;
        while (item()) {
            if (!take(',')) return take(close);
        }
        return false;
    }

    template <class ReadMember>
    bool read_object(ReadMember member) {
        return read_list('{', '}', [&] {
            std::string_view key;
            return quoted(key) && take(':') && member(key);
        });
    }

    template <class T>
    bool read_member(std::string_view key, T& whole) {
        Member member{*this, key};
        fields(member, whole);
        return member.done;
    }

    bool read(std::string& value) {
        std::string_view text;
        if (!quoted(text)) return false;
        value = text;
        return true;
    }

    bool read(WallTime& value) {
        std::string_view text;
        const std::optional<WallTime> time = quoted(text) ? parse_time(text) : std::nullopt;
        value = time.value_or(value);
        return time.has_value();
    }

    bool read(Seconds& value) {
        skip_blanks();
        const std::string_view digits = rest_.substr(0, rest_.find_first_of(",}"));
        const std::optional<double> number = parse_decimal(digits);
        rest_.remove_prefix(digits.size());
        value = Seconds(number.value_or(0));
        return number.has_value();
    }

    bool read(Counts& counts) {
        return read_object([&](std::string_view key) { return read(counts[std::string(key)]); });
    }

    template <class T>
    bool read(std::vector<T>& values) {
        return read_list('[', ']', [&] { return read(values.emplace_back()); });
    }

    template <class T>
    bool read(T& value) {
        if constexpr (std::is_integral_v<T>) {
            skip_blanks();
            const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
            rest_.remove_prefix(static_cast<size_t>(end - rest_.data()));
            return error == std::errc();
        } else if constexpr (std::is_enum_v<T>) {
            constexpr auto all = names(T{});
            std::string_view text;
            const auto found = quoted(text) ? std::find(all.begin(), all.end(), text) : all.end();
            if (found != all.end()) value = static_cast<T>(found - all.begin());
            return found != all.end();
        } else {
            return read_object([&](std::string_view key) { return read_member(key, value); });
        }
    }

    std::string_view rest_;
};

}  // namespace

std::optional<Record> quick_record(std::string_view text) {
    Record record;
    // With no backslash, a string is what stands between two quotes.
    if (text.find('\\') != std::string_view::npos || !Cursor(text).read_whole(record)) return std::nullopt;
    return record;
}

}  // namespace ibcheck
