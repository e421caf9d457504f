"""The guests' routed rail, and its faults. One more guest holds the switches, which guest/switches makes.

    spine1   spine2      each leaf reaches the other through both, by ECMP on the UDP port
       |   X   |
     leaf1   leaf2       leaf L is the gateway 198.19.L.254
     |   |   |   |
    n1  n2  n3  n4       node N is 198.19.L.N, on port swpN
"""
from __future__ import annotations

from cluster import Runner
from debian import LabError

SWITCHES = "switches"
# The least that mlx5 needs for an RDMA MTU of 4096.
MTU = 4200


def leaf_of(number: int, nodes: int) -> int:
    return 1 if 2 * number <= nodes + 1 else 2


def runs_lldpd(number: int) -> bool:
    return number % 4 != 0


class RoutedFabric:
    """Each fault lasts until `mend`. None takes a carrier away or sends an ICMP error."""

    def __init__(self, run: Runner, nodes: int = 4) -> None:
        self._run = run
        self._nodes = nodes
        self._undo: list[tuple[str, str]] = []

    def _leaf(self, node: str) -> int:
        return leaf_of(int(node[1:]), self._nodes)

    def address(self, node: str) -> str:
        return f"198.19.{self._leaf(node)}.{node[1:]}"

    def far_end(self, node: str) -> tuple[str, str]:
        """The leaf and its port, as LLDP names them."""
        return f"leaf{self._leaf(node)}", f"swp{node[1:]}"

    def _sh(self, guest: str, command: str) -> str:
        done = self._run(guest, f"set -e; {command}", b"", 120)
        if done.returncode != 0:
            raise LabError(f"{guest}: {command}: {done.stderr.decode(errors='replace')}")
        return done.stdout.decode()

    def _stage(self, guest: str, command: str, undo: str) -> None:
        self._sh(guest, command)
        self._undo.append((guest, undo))

    def _drop(self, switch: str, family: str, table: str, hook: str, match: str = "") -> None:
        nft = f"ip netns exec {switch} nft"
        self._stage(SWITCHES, f"{nft} 'table {family} {table} {{ chain c {{ type filter hook {hook} priority 0;"
                              f" {match} drop; }}; }}'", f"{nft} delete table {family} {table}")

    def cut_cable(self, node: str) -> None:
        """Nothing passes the leaf's port in either direction, and so the node hears no more LLDP."""
        leaf, port = self.far_end(node)
        self._drop(leaf, "netdev", port, f"ingress device {port}")
        self._stage(SWITCHES, f"tc -netns {leaf} qdisc add dev {port} root netem loss 100%",
                    f"tc -netns {leaf} qdisc del dev {port} root; ip -netns {leaf} neigh flush dev hosts")

    def kill_spine(self, spine: str = "spine1") -> None:
        """It forwards nothing, but answers ARP, and the leaves go on choosing it."""
        self._drop(spine, "ip", "dead", "forward")

    def shrink_mtu(self, spine: str = "spine1", mtu: int = 1500) -> None:
        """Larger frames are dropped as they arrive, before the router could answer them with ICMP."""
        command = f"for port in swp1 swp2; do ip -netns {spine} link set $port mtu %d; done"
        self._stage(SWITCHES, command % mtu, command % MTU)

    def remove_route(self, node: str) -> None:
        """The node still reaches the others on its leaf."""
        route = f"198.19.0.0/16 via 198.19.{self._leaf(node)}.254"
        self._stage(node, f"ip route del {route}", f"ip route add {route}")

    def block_roce(self) -> None:
        """The leaves drop UDP 4791, also between two nodes of one leaf."""
        for leaf in ("leaf1", "leaf2"):
            self._drop(leaf, "bridge", "acl", "prerouting", "udp dport 4791")

    def mend(self) -> None:
        while self._undo:
            self._sh(*self._undo.pop())
