#include "ibcheck/base/text.hpp"

#include <gtest/gtest.h>

#include "ibcheck/base/time.hpp"

namespace ibcheck {
namespace {

TEST(Text, ControlsNeverReachATerminal) {
    EXPECT_EQ(printable("a\x1b[2Jb\r\n\x7f"), "a?[2Jb???");
    EXPECT_EQ(printable("\xc2\x9b"), "??");       // the one-byte form of ESC [
    EXPECT_EQ(printable("\xff\xc3"), "??");       // not UTF-8
    EXPECT_EQ(printable("\xe0\x80\x9b"), "???");  // ESC, overlong
    EXPECT_EQ(printable("Zürich 東"), "Zürich 東");
}

TEST(Text, ShorteningNeverSplitsACharacter) {
    EXPECT_EQ(shorten("short", 5), "short");
    EXPECT_EQ(shorten("aüüüü", 7), "aü...");
    EXPECT_EQ(shorten("abc", 0), "");
}

TEST(Text, NumbersMustBeWhole) {
    EXPECT_EQ(parse_unsigned("0x1f", 16), 31U);
    for (const char* text : {"", "-1", "12 ", "N/A (no PMA)", "99999999999999999999"})
        EXPECT_FALSE(parse_unsigned(text)) << text;
    for (const char* text : {"", ".", "1.2.3", "1e9", "nan", "2,5"}) EXPECT_FALSE(parse_decimal(text)) << text;
}

TEST(Time, ReadsOffsetsAndFractions) {
    EXPECT_EQ(iso_time(*parse_time("2026-03-02T11:00:01.25+01:00")), "2026-03-02T10:00:01Z");
    EXPECT_EQ(iso_time(*parse_time("2026-03-02 10:00Z")), "2026-03-02T10:00:00Z");
    EXPECT_FALSE(parse_time("01/02/2026"));
    EXPECT_FALSE(parse_time("2026-03-02T10"));
}

}  // namespace
}  // namespace ibcheck
