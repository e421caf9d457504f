#include "prefix.hpp"

#include <algorithm>

#include "hosts.hpp"
#include "ibcheck/base/lists.hpp"
#include "ibcheck/base/text.hpp"
#include "pattern.hpp"

namespace ibcheck::explain {
namespace {

constexpr size_t longest_prefix = 200;

// A wrapped message may go on with any of its words, so nothing here may fit a word that a format needs.
constexpr std::array notations{
    "#: ",      // srun --label
    "[*]<*>:",  // mpirun --tag-output
    "[#] ",     // mpiexec -prepend-rank
    "[rank#]:",
    "[default#]:",             // torchrun
    "[` `#.#] ",               // dmesg, UCX
    "#-#-#T#:#:* {host} *: ",  // syslog
    "#-#-#T#:#:* ",
    "#-#-#_#:#:* ",
    "#-#-# #:#:* ",
    "#:#:#`.#` ",
    "[#-#-#` `*]",
    "[#:#:#*]",
};
// These start with the name of a day or a month.
constexpr std::array dated_notations{
    "`[`* * # #:#:#`.#` #`]``:`",  // mpirun --timestamp-output, dmesg -T
    "* # #:#:#`.#` {host} *: ",    // syslog
};

struct Table {
    std::array<std::vector<Pattern>, 256> by_letter;
    Pattern host{"{host}: ", Direction::forward};

    Table() {
        for (const char* notation : notations) {
            const Pattern pattern(notation, Direction::forward);
            for (size_t letter = 0; letter < by_letter.size(); ++letter) {
                if (pattern.may_start_with(static_cast<char>(letter))) by_letter[letter].push_back(pattern);
            }
        }
        for (const char* notation : dated_notations) {
            for (const char letter : std::string_view("[ADFJMNOSTW"))
                by_letter[static_cast<unsigned char>(letter)].emplace_back(notation, Direction::forward);
        }
    }
};

// Programs, drivers and Lustre targets also sign their lines with "name: ". Cluster hosts are told from them by a
// number.
bool may_be_host(std::string_view word) {
    constexpr std::array<std::string_view, 9> programs{"mlx4", "mlx5", "hfi1",    "ib0", "ib1",
                                                       "PSM2", "PSM3", "python3", "o2ib"};
    if (word[0] <= '9') return is_ipv4(word);
    return any_in(word, [](char letter) { return letter >= '0' && letter <= '9'; }) && !contains(word, "_") &&
           !contains(word, "-MDT") && !contains(word, "-OST") &&
           std::find(programs.begin(), programs.end(), word) == programs.end();
}

// The first prefix of several.
Prefix outermost(std::string_view line) {
    static const Table table;
    const auto first = static_cast<unsigned char>(line[0]);
    if (first == '>' || first == ' ' || first >= 0x80) return {1};  // quoting, or a byte order mark
    if (first != '[' && line.find(':') == std::string_view::npos) return {};
    Fields fields;
    for (const Pattern& pattern : table.by_letter[first]) {
        if (const auto length = pattern.match(line, fields)) return {*length, fields[Field::host]};
    }
    const auto length = table.host.match(line, fields);
    return length && may_be_host(fields[Field::host]) ? Prefix{*length, fields[Field::host]} : Prefix{};
}

}  // namespace

Prefix prefix_of(std::string_view line) {
    line = line.substr(0, longest_prefix);
    Prefix whole;
    while (whole.length < line.size()) {
        const Prefix part = outermost(line.substr(whole.length));
        if (part.length == 0) break;
        whole.length += part.length;
        if (!part.host.empty()) whole.host = part.host;
    }
    return whole;
}

}  // namespace ibcheck::explain
