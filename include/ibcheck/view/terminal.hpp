#pragma once

#include <string>
#include <vector>

#include "ibcheck/model/finding.hpp"

namespace ibcheck {
inline namespace view {

// Where text is going.
struct Terminal {
    size_t width = 100;
    bool colour = false;
    bool is_root = false;  // the reader can run an administrator's commands

    // Colour only on a terminal, and not under NO_COLOR. COLUMNS sets the width.
    static Terminal of_stdout();
    std::string paint(const std::string& text, Severity severity) const;
};

// Columns as wide as their widest cell. Cells are made safe for a terminal.
std::string table(const std::vector<std::vector<std::string>>& rows);

// `label`, then the text folded to the screen, its later lines indented as far. The text is made safe for a terminal.
std::string paragraph(const std::string& label, const std::string& text, const Terminal& terminal);

}  // namespace view
}  // namespace ibcheck
