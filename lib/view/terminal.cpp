#include "ibcheck/view/terminal.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>

#include "ibcheck/base/environment.hpp"

namespace ibcheck {
inline namespace view {

Terminal Terminal::of_stdout() {
    Terminal terminal;
    winsize size{};
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0) terminal.width = size.ws_col;
    terminal.width = std::max<size_t>(parse_unsigned(variable("COLUMNS")).value_or(terminal.width), 40);
    terminal.colour = isatty(STDOUT_FILENO) != 0 && variable("NO_COLOR").empty() && variable("TERM") != "dumb";
    terminal.is_root = geteuid() == 0;
    return terminal;
}

std::string Terminal::paint(const std::string& text, Severity severity) const {
    constexpr std::array colours{"32", "33", "35", "1;31"};
    return colour ? std::string("\x1b[") + colours.at(static_cast<size_t>(severity)) + "m" + text + "\x1b[0m" : text;
}

std::string table(const std::vector<std::vector<std::string>>& rows) {
    std::vector<size_t> widths;
    for (const auto& row : rows) {
        widths.resize(std::max(widths.size(), row.size()));
        for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
    }
    std::string text;
    for (const auto& row : rows) {
        std::string line;
        for (size_t i = 0; i < row.size(); ++i)
            line += printable(row[i]) + std::string(widths[i] - row[i].size() + 2, ' ');
        text += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
    }
    return text;
}

std::string paragraph(const std::string& label, const std::string& text, const Terminal& terminal) {
    std::string folded = label;
    size_t column = label.size();
    for (std::string word : split(printable(text), " ")) {
        const size_t room = terminal.width > label.size() + 10 ? terminal.width - label.size() : 10;
        if (column > label.size() && column + 1 + word.size() > terminal.width)
            folded += "\n" + std::string(column = label.size(), ' ');
        // A long host list breaks after a comma.
        for (size_t cut = 0; word.size() > room && (cut = word.rfind(',', room - 1)) != std::string::npos;
             word.erase(0, cut + 1)) {
            folded += word.substr(0, cut + 1) + "\n" + std::string(label.size(), ' ');
        }
        if (column > label.size()) word.insert(0, " ");
        folded += word;
        column += word.size();
    }
    return folded + "\n";
}

}  // namespace view
}  // namespace ibcheck
