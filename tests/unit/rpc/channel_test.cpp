#include <gtest/gtest.h>

#include "ibcheck/rpc/protocol.hpp"

namespace ibcheck::rpc {
namespace {

// The lines as a caller with this secret puts them on the wire.
std::vector<std::string> on_the_wire(const std::vector<std::string>& lines, const std::string& secret = "secret") {
    auto [sender, tap] = std::move(*channel_pair());
    sign_lines(sender, secret, Side::Caller);
    std::vector<std::string> raw;
    for (const std::string& line : lines) {
        sender.send_line(line);
        raw.push_back(*tap.receive_line());
    }
    return raw;
}

std::string accepted(const std::vector<std::string>& raw, Side side = Side::Callee) {
    auto [tap, receiver] = std::move(*channel_pair());
    sign_lines(receiver, "secret", side);
    for (const std::string& line : raw) tap.send_line(line);
    std::string lines;
    while (const std::optional<std::string> line = receiver.receive_line()) lines += *line;
    return lines;
}

TEST(Channel, TakesASignedLineOnlyOnceInItsPlaceAndFromTheOtherSide) {
    const std::vector<std::string> raw = on_the_wire({"a", "b"});
    EXPECT_EQ(accepted(raw), "ab");
    EXPECT_EQ(accepted({raw[0], raw[0], raw[1]}), "a");
    EXPECT_EQ(accepted({raw[1]}), "");
    EXPECT_EQ(accepted({raw[0] + "x"}), "");
    EXPECT_EQ(accepted({"a"}), "");
    EXPECT_EQ(accepted(raw, Side::Caller), "");
    EXPECT_EQ(accepted(on_the_wire({"a"}, "another")), "");
}

TEST(Channel, CarriesALongLineAndALaterReleasesFields) {
    auto ends = std::move(*channel_pair());
    Json::Value message = to_json(Proof{.credential = std::string(max_line / 2, 'x')});
    message["from_a_later_release"] = 1;
    ends.first.send(message);
    std::optional<Proof> proof;
    while (!proof && ends.second.open()) {
        ends.first.flush({});
        proof = ends.second.receive<Proof>();
    }
    EXPECT_EQ(proof.value_or(Proof()).credential.size(), max_line / 2);
}

}  // namespace
}  // namespace ibcheck::rpc
