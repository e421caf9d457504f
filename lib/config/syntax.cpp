#include "syntax.hpp"

#include <fmt/core.h>

namespace ibcheck::config {
namespace {

struct Token {
    enum Kind { Word, Equals, EndOfLine } kind;
    std::string text;
    size_t line;
};

// Line ends, tabs and the no-break spaces that come with text pasted from a web page.
std::string plain_blanks(std::string_view text) {
    if (starts_with(text, "\xef\xbb\xbf")) text.remove_prefix(3);
    std::string plain;
    for (size_t i = 0; i < text.size(); ++i) {
        const std::string_view two = text.substr(i, 2);
        if (two == "\r\n" || two == "\xc2\xa0") ++i;
        plain += two[0] == '\r' ? '\n' : two[0] == '\t' || two == "\xc2\xa0" ? ' ' : two[0];
    }
    return plain;
}

// Takes one word off the front. Blanks end it, except inside quotes or brackets.
std::optional<std::string> take_word(std::string_view& rest, int& brackets) {
    std::string word;
    char quote = 0;
    for (; !rest.empty(); rest.remove_prefix(1)) {
        const char letter = rest[0];
        if (quote == 0 && (letter == '=' || letter == ' ')) break;
        if (letter == quote) {
            quote = 0;
        } else if (quote == 0 && (letter == '"' || letter == '\'')) {
            quote = letter;
        } else {
            brackets += letter == '[' ? 1 : letter == ']' ? -1 : 0;
            word += letter;
        }
    }
    return quote == 0 ? std::optional(word) : std::nullopt;
}

Result<std::vector<Token>> tokenise(std::string_view text, const std::string& file) {
    std::vector<Token> tokens;
    int brackets = 0;
    for (size_t number = 1; !text.empty(); ++number) {
        const std::string_view whole = text.substr(0, text.find('\n'));
        text.remove_prefix(std::min(whole.size() + 1, text.size()));
        if (starts_with(trim(whole), "#")) continue;  // even inside a continued line
        std::string_view rest = trim(whole.substr(0, whole.find('#')));
        const bool continued = ends_with(rest, "\\");
        if (continued) rest.remove_suffix(1);
        while (!(rest = trim(rest)).empty()) {
            if (rest[0] == '=') {
                tokens.push_back({Token::Equals, "", number});
                rest.remove_prefix(1);
                brackets = 0;
                continue;
            }
            const bool in_value = tokens.size() >= 2 && tokens.back().kind == Token::Word &&
                                  tokens[tokens.size() - 2].kind == Token::Equals;
            const bool joins = in_value && (brackets > 0 || rest[0] == ',' || ends_with(tokens.back().text, ","));
            const std::optional<std::string> word = take_word(rest, brackets);
            if (!word) return mistake(file, number, "a quote is never closed");
            if (!joins || starts_with(trim(rest), "=")) tokens.push_back({Token::Word, "", number});
            tokens.back().text += *word;
        }
        if (!continued) tokens.push_back({Token::EndOfLine, "", number});
    }
    tokens.insert(tokens.end(), 3, {Token::EndOfLine, "", 0});  // so that the reader can always look ahead
    return tokens;
}

}  // namespace

Error mistake(const std::string& file, size_t line, const std::string& message) {
    return {
        printable(line == 0 ? fmt::format("{}: {}", file, message) : fmt::format("{}:{}: {}", file, line, message))};
}

Result<std::vector<Config::Statement>> read_statements(std::string_view text, const std::string& file) {
    if (text.find('\0') != std::string_view::npos) return mistake(file, 1, "UTF-16 or binary data; save it as UTF-8");
    const auto tokens = tokenise(plain_blanks(text), file);
    if (!tokens) return tokens.error();
    const auto kind = [&](size_t i) { return (*tokens)[i].kind; };
    std::vector<Config::Statement> statements(1);
    for (size_t i = 0; i < tokens->size(); ++i) {
        const Token& token = (*tokens)[i];
        if (token.kind == Token::Equals) return mistake(file, token.line, "a '=' has no key before it");
        if (token.kind == Token::EndOfLine) {
            if (!statements.back().empty()) statements.emplace_back();
            continue;
        }
        Config::Assignment& assignment = statements.back().emplace_back(Config::Assignment{token.text, "", token.line});
        if (kind(i + 1) != Token::Equals) continue;
        ++i;
        if (kind(i + 1) == Token::Word && kind(i + 2) != Token::Equals) assignment.value = (*tokens)[++i].text;
    }
    statements.pop_back();
    return statements;
}

}  // namespace ibcheck::config
