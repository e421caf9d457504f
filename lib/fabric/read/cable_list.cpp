// A CSV with a row for each cable: a device and its port, and the other device and its port.
#include <fmt/core.h>
#include <re2/re2.h>

#include "lines.hpp"

namespace ibcheck::fabric {
namespace {

struct Row {
    std::vector<std::string> cells;
    size_t line = 0;

    std::string cell(size_t column) const { return column < cells.size() ? cells[column] : ""; }
};

using Columns = std::array<size_t, 4>;
constexpr const char* too_few_cells = "a cable needs four cells: device, port, device, port";

// It depends on the spreadsheet's language.
char separator_in(std::string_view plain) {
    const std::string_view start = plain.substr(0, 65536);
    const auto rarer = [&](char a, char b) {
        return std::count(start.begin(), start.end(), a) < std::count(start.begin(), start.end(), b);
    };
    return std::max({',', ';', '\t'}, rarer);
}

// Without the empty ones.
Result<std::vector<Row>> rows_in(const std::string& plain) {
    const RE2 cell(fmt::format(R"re((?: *"((?:[^"]|"")*)" *|([^"{0}\n][^{0}\n]*)?)([{0}\n]))re", separator_in(plain)),
                   RE2::Latin1);
    std::vector<Row> rows;
    size_t line = 1;
    Row row{.line = line};
    for (re2::StringPiece rest(plain); !rest.empty();) {
        std::string quoted;
        std::string bare;
        char end = 0;
        if (!RE2::Consume(&rest, cell, &quoted, &bare, &end)) return error_at(line, "a quotation mark has no partner");
        line += count_where(quoted, [](char letter) { return letter == '\n'; });
        RE2::GlobalReplace(&quoted, "\"\"", "\"");
        row.cells.push_back(printable(trim(quoted + bare)));
        if (end != '\n') continue;
        while (!row.cells.empty() && row.cells.back().empty()) row.cells.pop_back();
        if (!row.cells.empty()) rows.push_back(std::move(row));
        row = Row{.line = ++line};
    }
    return rows;
}

// UFM writes "#Fields:StartDevice", and has other columns between these.
std::optional<Columns> ndt_columns(const Row& row) {
    constexpr std::array headings{"startdevice", "startport", "enddevice", "endport"};
    Columns columns{};
    for (size_t i = 0; i < headings.size(); ++i) {
        const auto found = std::find_if(row.cells.begin(), row.cells.end(), [&](std::string cell) {
            erase_where(cell, [](char letter) { return letter == ' ' || letter == '_'; });
            return same_word(cell.substr(cell.find_last_of("#:") + 1), headings.at(i));
        });
        if (found == row.cells.end()) return std::nullopt;
        columns.at(i) = static_cast<size_t>(found - row.cells.begin());
    }
    return columns;
}

bool is_heading(const Row& row) {
    static const RE2 of_port(R"((?i)\D+|.*port_?[12])", RE2::Latin1);
    // "Port 1" may be a port as well.
    static const RE2 numbered(R"((?i)(device.*|(switch|host|node) [1A]),port.*,(device.*|\w+ [2B]),port.*)",
                              RE2::Latin1);
    return (RE2::FullMatch(row.cell(1), of_port) && RE2::FullMatch(row.cell(3), of_port)) ||
           RE2::FullMatch(join(row.cells, ","), numbered);
}

class CableList {
  public:
    Status add(const Row& row, const Columns& columns) {
        if (row.cell(columns[0]).empty() || row.cell(columns[2]).empty()) return error_at(row.line, too_few_cells);
        const Socket near = socket_of(row.cell(columns[0]), row.cell(columns[1]));
        const Socket far = socket_of(row.cell(columns[2]), row.cell(columns[3]));
        for (const auto& [own, other] : {std::pair(near, far), std::pair(far, near)}) {
            const auto earlier = far_of_.find(own);
            if (earlier == far_of_.end() || own.port.empty()) continue;
            // Some lists have each cable twice, once from each end.
            if (earlier->second.first == other) return {};
            return error_at(row.line,
                            fmt::format("line {} has another cable at {}", earlier->second.second, plan.text(own)));
        }
        far_of_[near] = {far, row.line};
        far_of_[far] = {near, row.line};
        plan.connect(Link{.ends = {near, far}, .line = row.line});
        return {};
    }

    Fabric plan;

  private:
    // "Port 3" is 3, and "Blade 7_Port 2/20" is port 20 of the director's chip L07/U2.
    Socket socket_of(std::string name, std::string port) {
        static const RE2 on_blade(R"((?i)Blade ?(\d{1,2})[_ ]Port ?(\d)/(\d+))", RE2::Latin1);
        static const RE2 numbered(R"((?i)(?:(?:IB )?Port|P)? ?0*(\d+)(?:[.,]0+)?)", RE2::Latin1);
        int blade = 0;
        int chip = 0;
        const std::string cell = port;
        if (RE2::FullMatch(cell, on_blade, &blade, &chip, &port)) name += fmt::format("/L{:02}/U{}", blade, chip);
        RE2::FullMatch(std::string(port), numbered, &port);
        const auto [place, is_new] = devices_.try_emplace(lower(name), plan.devices.size());
        if (is_new) plan.devices.push_back(Device{.name = name});
        return {place->second, port};
    }

    std::map<std::string, size_t> devices_;
    std::map<Socket, std::pair<Socket, size_t>> far_of_;  // with the line
};

}  // namespace

Result<Fabric> parse_cable_list(const std::string& plain) {
    Result<std::vector<Row>> rows = rows_in(plain);
    if (!rows) return rows.error();
    // A single row may leave a host's port open.
    if (!rows->empty() && all_in(*rows, [](const Row& row) { return row.cells.size() < 4; }))
        return error_at(rows->front().line, too_few_cells);
    Columns columns{0, 1, 2, 3};
    // Whatever stands above the headings is a title.
    const auto top = rows->begin() + static_cast<ptrdiff_t>(std::min<size_t>(rows->size(), 10));
    const auto headings =
        std::find_if(rows->begin(), top, [](const Row& row) { return ndt_columns(row) || is_heading(row); });
    if (headings != top) {
        columns = ndt_columns(*headings).value_or(columns);
        if (!ndt_columns(*headings) && contains(lower(join(headings->cells, " ")), "startdevice"))
            return error_at(headings->line, "the headings must have StartDevice, StartPort, EndDevice and EndPort");
        const std::vector<std::string> repeated = headings->cells;
        rows->erase(rows->begin(), headings + 1);
        erase_where(*rows, [&](const Row& row) { return row.cells == repeated; });
    }
    CableList list;
    for (const Row& row : *rows) {
        if (starts_with(row.cells[0], "#") || starts_with(row.cells[0], "sep=")) continue;
        if (const Status added = list.add(row, columns); !added) return added.error();
    }
    if (list.plan.links.empty()) return Error{"it lists no cable"};
    return std::move(list.plan);
}

}  // namespace ibcheck::fabric
