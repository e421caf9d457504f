#include "ibcheck/report/write/html.hpp"

#include <fmt/core.h>

#include <array>

#include "ibcheck/base/text.hpp"

namespace ibcheck::report {
namespace {

constexpr std::string_view common_style = R"(
:root{color-scheme:light dark;--page:#f5f6f8;--card:#fff;--ink:#1b2330;--dim:#5b6677;--line:#dfe3e9;
--ok:#17794a;--warn:#a86400;--unknown:#6d4bc4;--fault:#c22b2b}
@media screen and (prefers-color-scheme:dark){:root{--page:#12161d;--card:#1b212b;--ink:#e4e8ee;--dim:#9aa5b5;
--line:#303947;--ok:#4cc38a;--warn:#e8ab45;--unknown:#ae95f5;--fault:#ff7b72}}
*{box-sizing:border-box;print-color-adjust:exact}
body{margin:0 auto;max-width:1240px;padding:24px;background:var(--page);color:var(--ink);
font:14px/1.45 system-ui,sans-serif;overflow-wrap:break-word}
h1{font-size:24px;margin:0}h2{font-size:17px;margin:26px 0 8px}h3{font-size:15px;margin:0}
p{margin:4px 0}a{color:inherit}code{font:12px ui-monospace,monospace;user-select:all}
summary{cursor:pointer;padding:6px 0;color:var(--dim)}
.ok{--tone:var(--ok)}.warn{--tone:var(--warn)}.unknown{--tone:var(--unknown)}.fault{--tone:var(--fault)}
.dim{color:var(--dim);font-weight:400}.nowrap{white-space:nowrap}
.card,.tile,.alert{background:var(--card);border:1px solid var(--line);border-radius:8px;padding:12px 16px}
.card,.alert{margin:10px 0;overflow-x:auto}
.alert{border-left:4px solid var(--tone);padding:8px 14px}
.tiles{display:grid;grid-template-columns:repeat(auto-fit,minmax(140px,1fr));gap:10px;margin:16px 0 10px}
.tile{color:var(--dim)}.tile b{display:block;font-size:26px;line-height:1.2;color:var(--tone,var(--ink))}
.pill{display:inline-block;border:1px solid;border-radius:10px;padding:0 8px;font-size:12px;color:var(--tone,var(--dim))}
table{border-collapse:collapse;width:100%;font-size:13px}
th{text-align:left;white-space:nowrap;color:var(--dim);font-weight:600}
th,td{padding:6px 14px 6px 0;vertical-align:top}td{border-top:1px solid var(--line)}
@media screen and (max-width:760px){body{padding:12px}.card,.tile{padding:10px 12px}
.tiles{grid-template-columns:repeat(auto-fit,minmax(104px,1fr));gap:8px}.tile b{font-size:18px}
thead{display:none}table,tbody,tr{display:block}tr{border-top:1px solid var(--line);padding:6px 0}
td{display:flow-root;border:0;padding:2px 0 2px 72px;overflow-wrap:anywhere}td:empty{display:none}
td::before{content:attr(data-label);float:left;margin-left:-72px;width:68px;color:var(--dim);font-size:12px;line-height:19px}
td .nowrap{white-space:normal}}
)";

}  // namespace

Html::Html(const std::string& text) : markup_(html_escape(text)) {}

Html Html::trusted(std::string markup) {
    Html html;
    html.markup_ = std::move(markup);
    return html;
}

Html& Html::operator+=(const Html& more) {
    markup_ += more.markup_;
    return *this;
}

std::string html_escape(std::string_view text) {
    constexpr std::string_view special = "&<>\"'";
    constexpr std::array entities{"&amp;", "&lt;", "&gt;", "&quot;", "&#39;"};
    std::string escaped;
    for (const char letter : printable(text)) {
        const size_t index = special.find(letter);
        index == std::string_view::npos ? escaped += letter : escaped += entities.at(index);
    }
    return escaped;
}

Html element(const char* tag, const Attributes& attributes, const Html& content) {
    std::string start = tag;
    for (const auto& [name, value] : attributes) {
        if (!value.empty()) start += fmt::format(" {}=\"{}\"", name, html_escape(value));
    }
    return Html::trusted(fmt::format("<{}>{}</{}>", start, content.markup(), tag));
}

Html styled(const char* tag, const std::string& style, const Html& content) {
    return element(tag, {{"class", style}}, content);
}

Html html_table(const std::vector<std::string>& headings, const std::vector<std::vector<Html>>& rows) {
    Html head;
    for (const std::string& heading : headings) head += element("th", {}, heading);
    Html body;
    for (const std::vector<Html>& row : rows) {
        Html cells;
        // On a narrow screen the cells are stacked, each with its heading.
        for (size_t i = 0; i < row.size(); ++i) cells += element("td", {{"data-label", headings.at(i)}}, row[i]);
        body += element("tr", {}, cells) + Html::trusted("\n");
    }
    return element("table", {}, element("thead", {}, element("tr", {}, head)) + element("tbody", {}, body));
}

std::string html_page(const std::string& title, const std::string& subtitle, const Html& body, std::string_view style) {
    return fmt::format(R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{0}</title>
<style>{2}{3}</style></head>
<body><h1>{0}</h1><p class="dim">{1}</p>
{4}
</body></html>
)",
                       html_escape(title), html_escape(subtitle), common_style, style, body.markup());
}

}  // namespace ibcheck::report
