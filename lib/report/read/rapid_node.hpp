// jsoncpp alone would take most of a minute for a million records, so they are parsed with RapidJSON. This gives its
// values the methods that base/json.hpp reads with, so that a record's fields are still listed only once.
#pragma once

#include <rapidjson/document.h>

#include <string>
#include <vector>

namespace ibcheck::report {

struct RapidNode {
    const rapidjson::Value* value = nullptr;

    bool isNull() const { return value == nullptr || value->IsNull(); }
    bool isObject() const { return !isNull() && value->IsObject(); }
    bool isArray() const { return value->IsArray(); }
    bool isString() const { return !isNull() && value->IsString(); }
    bool isDouble() const { return value->IsNumber(); }
    std::string asString() const { return {value->GetString(), value->GetStringLength()}; }
    double asDouble() const { return value->GetDouble(); }
    template <class T>
    bool is() const {
        return !isNull() && (std::is_same_v<T, double> ? isDouble() : value->Is<T>());
    }
    template <class T>
    T as() const {
        return value->Get<T>();
    }

    unsigned size() const { return value->Size(); }
    RapidNode operator[](unsigned index) const { return {&(*value)[index]}; }
    RapidNode operator[](const char* key) const {
        const auto member = value->FindMember(key);
        return {member == value->MemberEnd() ? nullptr : &member->value};
    }
    std::vector<std::string> getMemberNames() const {
        std::vector<std::string> keys;
        for (const auto& member : value->GetObject()) keys.push_back(RapidNode{&member.name}.asString());
        return keys;
    }
};

}  // namespace ibcheck::report
