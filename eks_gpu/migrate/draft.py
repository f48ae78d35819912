"""A pool on its way into the config, with the source field behind each of its settings."""

from dataclasses import dataclass, field
from typing import Any, Self

from eks_gpu.migrate.source import Field, Source, brief
from eks_gpu.spec.config import PLACEHOLDER
from eks_gpu.spec.findings import KeyPath, dotted


class Blank(str):
    """A value for the user to fill in. `hint` says with what."""

    hint: str

    def __new__(cls, hint: str, suffix: str = "") -> Self:
        self = super().__new__(cls, PLACEHOLDER + suffix)
        self.hint = hint
        return self


def blank_for(origin: Field, key: str) -> Blank:
    """Stand in for a field whose value cannot be read."""
    shown = brief(str(origin.value))
    why = "is not a literal" if any(leaf.unresolved for leaf in origin.leaves()) else "is not understood"
    origin.dropped(f"{shown} {why}; fill in {key}")
    return Blank(f"the value of {shown}")


@dataclass(eq=False)
class Draft:
    name: str
    source: Source | None
    settings: dict[str, Any] = field(default_factory=dict)
    origins: dict[KeyPath, Field] = field(default_factory=dict)
    helpers: list[Source] = field(default_factory=list)
    """The node class or launch template that it was also read from."""
    cluster: Field | None = None
    """The name of the cluster that the source puts it in."""
    subnets: dict[str, Field] = field(default_factory=dict)
    vgpu: bool = False
    """Whether the virtual GPU plugin ran on it."""
    autoscaled: bool = False

    @property
    def on_karpenter(self) -> bool:
        return self.settings.get("provisioner") != "node-group"

    def put(self, key: str, origin: Field, value: Any = None, *, change: str = "") -> None:
        """Set a key to `value`, or else to the field's own value. `change` says how its meaning differs."""
        if value is None:
            if not origin:
                return
            if not origin.literal:
                self.settings[key] = blank_for(origin, key)
                return
            value = origin.text if origin.number is None else origin.number
        self.settings[key], self.origins[key,] = value, origin
        shown = brief(f"{key}: {', '.join(value) if isinstance(value, list) else value}", 200)
        shown = key if key == "user_data" else f"{key}: {value}".lower() if isinstance(value, bool) else shown
        origin.defaulted("changed" if change else "carried", f"{shown}; {change}" if change else shown)

    def add(self, key: str, origin: Field, value: str, name: str | None = None) -> None:
        """Add an item to a list, or with `name` an entry to a map."""
        place: str | int
        if name is None:
            items = self.settings.setdefault(key, [])
            if value not in items or isinstance(value, Blank):
                items.append(value)
            place = items.index(value)
        else:
            self.settings.setdefault(key, {})[place := name] = value
        if not (isinstance(value, Blank) or isinstance(name, Blank)):
            self.origins[key, place] = origin
            origin.carried(f"{key}: {value}" if name is None else f"{dotted((key, name))}: {brief(value)}")

    def put_zones(self, zones: Field) -> None:
        for zone in zones.each():
            self.add("zones", zone, zone.literal or blank_for(zone, "zones"))

    def put_subnet(self, subnet: Field) -> None:
        if subnet.literal.startswith("subnet-"):
            self.subnets[subnet.text] = subnet
        else:
            subnet.dropped(f"{brief(str(subnet.value))} is not a subnet id; the pool uses `network`")

    def put_reservation(self, reservation: Field, *, block: bool) -> None:
        if not reservation:
            return
        self.put("capacity_reservation_id", reservation)
        kind = "capacity-block" if block else "reserved"
        if not self.on_karpenter:
            self.settings["capacity_type"] = kind
        elif isinstance(kinds := self.settings["capacity_type"], list):
            self.settings["capacity_type"] = [kind if k == "reserved" else k for k in kinds]
