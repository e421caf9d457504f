#include "group/protocol.hpp"

#include <gtest/gtest.h>

namespace ibcheck::group {
namespace {

TEST(Wire, AnOrderOfNoKindIsNotTakenForAVerdict) {
    EXPECT_NE(from_json_text<Order>("{}")->kind, Order::Kind::Release);
}

TEST(Wire, FramesArriveInAnyPiecesAndALaterReleaseMayAddFields) {
    Json::Value message = to_json(Proof{.node = "n1", .credential = "secret", .nonce = ""});
    message["from_a_later_release"] = 1;
    FrameReader reader;
    int whole = 0;
    for (const char byte : frame(message) + frame(message)) {
        reader.feed({&byte, 1});
        if (const auto next = *reader.next(max_frame)) whole += from_json<Proof>(*next)->credential == "secret" ? 1 : 0;
    }
    EXPECT_EQ(whole, 2);
    reader.feed("\x7f\xff\xff\xff");
    EXPECT_FALSE(reader.next(max_frame));
}

}  // namespace
}  // namespace ibcheck::group
