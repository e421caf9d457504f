#include "ibcheck/slurm/notes.hpp"

#include <gtest/gtest.h>

namespace ibcheck::slurm {
namespace {

Finding on(const std::string& node, const Code& kind) {
    Finding finding = kind("link_downed +2 in 3h", "limit 2");
    finding.node = node;
    finding.port = "mlx5_0:1";
    return finding;
}

TEST(Notes, TheReasonIsOneLineAndReadsBackWithoutTheComment) {
    Evidence evidence{.time = wall_now(), .job = 4211, .finding = on("n1", code::link_flap)};
    evidence.finding.cable.switch_name = "leaf1";
    evidence.finding.cable.switch_port = 3;
    NodeStatus node;
    node.reason = drain_reason(evidence);
    EXPECT_EQ(node.reason, "ibcheck: link.flap mlx5_0:1 <-> leaf1:3: link_downed +2 in 3h (limit 2), job 4211");
    node.comment = node_comment({.time = wall_now(), .job = 7, .finding = on("n1", code::port_down)});
    EXPECT_EQ(drain_reason(evidence_of(node)), node.reason) << "the comment is that of an older drain";
}

TEST(Notes, HostileTextStaysWithinTheLimits) {
    Evidence evidence{.time = wall_now(), .job = 4211, .finding = on("n1", code::link_flap)};
    for (int i = 0; i < 500; ++i) evidence.finding.observed = evidence.finding.cable.switch_name += "\"\n\x1b東";
    const std::string reason = drain_reason(evidence);
    EXPECT_TRUE(reason.size() <= 200 && reason == printable(reason) && ends_with(reason, ", job 4211")) << reason;
    EXPECT_LE(node_comment(evidence).size(), 1024U);
    EXPECT_EQ(parse_node_comment(node_comment(evidence))->finding.port, "mlx5_0:1");
    const JobNote note{
        .stops = 2,
        .attempt = 1,
        .lines = {"| stops=0 attempt=0 |", std::string(900, 'a'), std::string(900, 'b'), std::string(900, 'c')}};
    EXPECT_LE(note.text().size(), 1024U);
    EXPECT_EQ(JobNote::parse(note.text())->stops, 2U);
}

}  // namespace
}  // namespace ibcheck::slurm
