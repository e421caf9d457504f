"""Made-up fabrics, written as ibnetdiscover prints them. ibsim reads the same text."""
from __future__ import annotations

from dataclasses import dataclass, field

End = tuple[str, int]  # a device and its port
HDR_SWITCH, EDR_SWITCH, ADAPTER = 0xd2f0, 0xcf08, 0x101b


@dataclass
class Device:
    kind: str
    description: str
    ports: int
    model: int
    guid: int
    lid: int
    id: str = ""  # ibsim finds a host by it


@dataclass
class Net:
    """A switch goes by its name, and an adapter by its host's and its own: "n1 mlx5_0"."""
    devices: dict[str, Device] = field(default_factory=dict)
    far: dict[End, End] = field(default_factory=dict)
    rates: dict[End, str] = field(default_factory=dict)
    first_guid: int = 0x0002c90300100000

    def _add(self, name: str, kind: str, description: str, ports: int, model: int) -> str:
        number = len(self.devices)
        self.devices.setdefault(
            name, Device(kind, description, ports, model, self.first_guid + 256 * number, (3000 + number) % 49000 + 1))
        return name

    def switch(self, name: str, ports: int = 40, model: int = HDR_SWITCH) -> str:
        return self._add(name, "Switch", f"MF0;{name}:MQM8700/U1", ports, model)

    def adapter(self, name: str) -> str:
        return self._add(name, "Ca", name, 1, ADAPTER)

    def connect(self, a: End, b: End, rate: str = "4xHDR") -> None:
        assert a not in self.far and b not in self.far, (a, b)
        self.far[a], self.far[b] = b, a
        self.rates[a] = self.rates[b] = rate

    def cut(self, end: End) -> End:
        far = self.far.pop(end)
        del self.far[far]
        return far

    def remove(self, name: str) -> None:
        for end in [end for end in self.far if end[0] == name]:
            self.cut(end)

    def set_rate(self, end: End, rate: str) -> None:
        self.connect(end, self.cut(end), rate)

    def swap(self, a: End, b: End) -> None:
        far_a, far_b = self.cut(a), self.cut(b)
        self.connect(a, far_b)
        self.connect(b, far_a)

    def cables(self) -> list[tuple[End, End]]:
        return [(near, far) for near, far in self.far.items() if near < far]

    def id(self, name: str) -> str:
        device = self.devices[name]
        return device.id or f"{'S' if device.kind == 'Switch' else 'H'}-{device.guid:016x}"

    def _port_line(self, end: End) -> str:
        (name, port), (far_name, far_port) = end, self.far[end]
        own, far = self.devices[name], self.devices[far_name]
        near_part = f"[{port}]" + (f"({own.guid + port:x}) " if own.kind == "Ca" else "")
        far_part = f'"{self.id(far_name)}"[{far_port}]' + (f"({far.guid + far_port:x}) " if far.kind == "Ca" else "")
        own_lid = f"lid {own.lid} lmc 0 " if own.kind == "Ca" else ""
        return f'{near_part}\t{far_part}\t\t# {own_lid}"{far.description}" lid {far.lid} {self.rates[end]}\n'

    def dump(self) -> str:
        text = ["#\n# Topology file: generated on Mon Mar  2 10:00:00 2026\n#\n"]
        for name, device in sorted(self.devices.items(), key=lambda entry: entry[1].kind != "Switch"):
            ports = [self._port_line((name, port)) for port in range(1, device.ports + 1) if (name, port) in self.far]
            is_switch = device.kind == "Switch"
            if ports:
                text += [f"\nvendid=0x2c9\ndevid={device.model:#x}\nsysimgguid={device.guid:#x}\n",
                         f"{device.kind.lower()}guid={device.guid:#x}\n",
                         f'{device.kind}\t{device.ports} "{self.id(name)}"\t\t# "{device.description}"',
                         f" enhanced port 0 lid {device.lid} lmc 0\n" if is_switch else "\n", *ports]
        return "".join(text)


def fat_tree(pods: int = 1, leaves: int = 4, spines: int = 4, hosts: int = 8, cores: int = 0, rails: int = 1,
             ports: int = 40) -> Net:
    """Each pod has so many leaves and spines, and each leaf so many hosts. `cores` is the uplinks of each spine.

    The leaves are leaf1 and up. Their hosts are on the first ports, and their uplinks start in the middle. With rails,
    each host is on that many leaves in a row.
    """
    net, middle = Net(), ports // 2
    for pod in range(pods):
        own_spines = [net.switch(f"spine{pod * spines + number + 1}", ports) for number in range(spines)]
        for place in range(leaves):
            group, rail = divmod(pod * leaves + place, rails)
            leaf = net.switch(f"leaf{pod * leaves + place + 1}", ports)
            for port in range(1, hosts + 1):
                net.connect((net.adapter(f"n{group * hosts + port} mlx5_{rail}"), 1), (leaf, port))
            for number, spine in enumerate(own_spines):
                net.connect((leaf, middle + 1 + number), (spine, place + 1))
        for number, spine in enumerate(own_spines):
            for core in range(cores):
                above = net.switch(f"core{number * cores + core + 1}", ports)
                net.connect((spine, middle + 1 + core), (above, pod + 1))
    return net
