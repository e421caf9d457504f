// Values to and from JSON. A type takes part through one function that names its members:
//
//     template <class Visit> void fields(Visit& visit, Rate& rate) { visit("gbps", rate.gbps); }
//
// `visit.sparse` leaves out a member that is empty or zero. Reading ignores unknown members and keeps the default of
// an absent one, so that a format can grow; a member of the wrong type is an error.
#pragma once

#include <json/value.h>

#include <map>
#include <optional>
#include <type_traits>
#include <vector>

#include "ibcheck/base/lists.hpp"
#include "ibcheck/base/names.hpp"
#include "ibcheck/base/result.hpp"
#include "ibcheck/base/time.hpp"

namespace ibcheck {
inline namespace base {

std::string json_line(const Json::Value& value);
std::string json_indented(const Json::Value& value);
Result<Json::Value> parse_json(std::string_view text);

// The general case is a structure with `fields`.
template <class T, class = void>
struct JsonForm;

template <class T>
Json::Value to_json(const T& value) {
    return JsonForm<T>::write(value);
}

template <class T>
bool read_json(const Json::Value& json, T& value) {
    return JsonForm<T>::read(json, value);
}

template <class T>
Result<T> from_json(const Json::Value& json) {
    T value{};
    if (!read_json(json, value)) return Error{"a field is not of the expected type"};
    return value;
}

template <class T>
Result<T> from_json_text(std::string_view text) {
    const Result<Json::Value> json = parse_json(text);
    if (!json) return json.error();
    return from_json<T>(*json);
}

struct JsonWriter {
    Json::Value object{Json::objectValue};

    template <class T>
    void operator()(const char* key, const T& member) {
        object[Json::StaticString(key)] = to_json(member);
    }
    template <class T>
    void sparse(const char* key, const T& member) {
        Json::Value json = to_json(member);
        if (!json.empty() && json != to_json(T{})) object[Json::StaticString(key)] = std::move(json);
    }
};

struct JsonReader {
    const Json::Value& object;
    bool sound = true;

    template <class T>
    void operator()(const char* key, T& member) {
        const Json::Value& json = object[key];
        if (!json.isNull() && !read_json(json, member)) sound = false;
    }
    template <class T>
    void sparse(const char* key, T& member) {
        (*this)(key, member);
    }
};

template <class Visit>
void fields(Visit&, std::monostate&) {}

template <class T, class>
struct JsonForm {
    static Json::Value write(const T& value) {
        JsonWriter writer;
        fields(writer, const_cast<T&>(value));  // the writer only reads
        return std::move(writer.object);
    }
    static bool read(const Json::Value& json, T& value) {
        if (!json.isObject()) return false;
        JsonReader reader{json};
        fields(reader, value);
        return reader.sound;
    }
};

// jsoncpp has is<T>() and as<T>() only from release 1.9.
template <class T>
bool read_plain(const Json::Value& json, T& value) {
    const auto take = [&](bool fits, auto convert) {
        if (fits) value = (json.*convert)();
        return fits;
    };
    if constexpr (std::is_same_v<T, bool>) {
        return take(json.isBool(), &Json::Value::asBool);
    } else if constexpr (std::is_same_v<T, std::string>) {
        return take(json.isString(), &Json::Value::asString);
    } else if constexpr (std::is_floating_point_v<T>) {
        return take(json.isDouble(), &Json::Value::asDouble);
    } else if constexpr (std::is_same_v<T, int>) {
        return take(json.isInt(), &Json::Value::asInt);
    } else if constexpr (std::is_same_v<T, unsigned>) {
        return take(json.isUInt(), &Json::Value::asUInt);
    } else if constexpr (std::is_signed_v<T>) {
        return take(json.isInt64(), &Json::Value::asInt64);
    } else {
        return take(json.isUInt64(), &Json::Value::asUInt64);
    }
}

template <class T>
struct JsonForm<T, std::enable_if_t<std::is_arithmetic_v<T> || std::is_same_v<T, std::string>>> {
    static Json::Value write(const T& value) { return value; }
    static bool read(const Json::Value& json, T& value) { return read_plain(json, value); }
};

template <class T>
struct JsonForm<T, std::enable_if_t<std::is_enum_v<T>>> {
    static Json::Value write(T value) { return name_of(value); }
    static bool read(const Json::Value& json, T& value) {
        const std::optional<T> found = json.isString() ? from_name<T>(json.asString()) : std::nullopt;
        value = found.value_or(value);
        return found.has_value();
    }
};

template <>
struct JsonForm<Json::Value> {
    static Json::Value write(const Json::Value& value) { return value; }
    static bool read(const Json::Value& json, Json::Value& value) {
        value = json;
        return true;
    }
};

template <>
struct JsonForm<Seconds> {
    static Json::Value write(Seconds value) { return value.count(); }
    static bool read(const Json::Value& json, Seconds& value) {
        if (json.isDouble()) value = Seconds(json.asDouble());
        return json.isDouble();
    }
};

template <>
struct JsonForm<WallTime> {
    static Json::Value write(WallTime value) { return iso_time(value); }
    static bool read(const Json::Value& json, WallTime& value) {
        const std::optional<WallTime> time = json.isString() ? parse_time(json.asString()) : std::nullopt;
        value = time.value_or(value);
        return time.has_value();
    }
};

template <class T>
struct JsonForm<std::optional<T>> {
    static Json::Value write(const std::optional<T>& value) { return value ? to_json(*value) : Json::Value(); }
    static bool read(const Json::Value& json, std::optional<T>& value) { return read_json(json, value.emplace()); }
};

template <class T>
struct JsonForm<std::vector<T>> {
    static Json::Value write(const std::vector<T>& values) {
        Json::Value array(Json::arrayValue);
        for (const T& value : values) array.append(to_json(value));
        return array;
    }
    static bool read(const Json::Value& json, std::vector<T>& values) {
        values.clear();
        for (unsigned i = 0; json.isArray() && i < json.size(); ++i) {
            if (!read_json(json[i], values.emplace_back())) return false;
        }
        return json.isArray();
    }
};

template <class T>
struct JsonForm<std::map<std::string, T>> {
    static Json::Value write(const std::map<std::string, T>& values) {
        Json::Value object(Json::objectValue);
        for (const auto& [key, value] : values) object[key] = to_json(value);
        return object;
    }
    static bool read(const Json::Value& json, std::map<std::string, T>& values) {
        if (!json.isObject()) return false;
        return all_in(json.getMemberNames(), [&](const auto& key) { return read_json(json[key], values[key]); });
    }
};

}  // namespace base
}  // namespace ibcheck
