#include "ibcheck/base/file.hpp"

#include <gtest/gtest.h>

namespace ibcheck {
namespace {

TEST(ReadFile, GivesTheKindOfItsError) {
    EXPECT_EQ(read_file("/proc/self/absent", 10).error().kind, std::errc::no_such_file_or_directory);
    EXPECT_EQ(read_file("/dev/zero", 10).error().kind, std::errc::file_too_large);
}

}  // namespace
}  // namespace ibcheck
