"""The layers of a stack or a graph, in the order in which their parameters are stored."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from ndcore._files.formats.dl4j.layers import Parameter, parameters_of, require_few
from ndcore._files.formats.dl4j.settings import Settings, shown

MAX_LAYERS = 50_000
# Each of a vertex's parameters repeats its name.
MAX_NAME_LENGTH = 1000

VERTICES_WITHOUT_PARAMETERS = {
    "DuplicateToTimeSeriesVertex",
    "ElementWiseVertex",
    "L2NormalizeVertex",
    "L2Vertex",
    "LastTimeStepVertex",
    "MergeVertex",
    "PoolHelperVertex",
    "PreprocessorVertex",
    "ReshapeVertex",
    "ReverseTimeSeriesVertex",
    "ScaleVertex",
    "ShiftVertex",
    "StackVertex",
    "SubsetVertex",
    "UnstackVertex",
}


def network_parameters(network: Settings) -> list[Parameter]:
    """Every parameter, under its full name."""
    if not (network.has("confs") or network.has("vertices")):
        raise network.error("has neither confs nor vertices, so it describes no DL4J network")
    parameters: list[Parameter] = []
    for prefix, layer in _stack(network) if network.has("confs") else _graph(network):
        parameters += (each.prefixed(f"{prefix}_") for each in parameters_of(layer))
        require_few(network, len(parameters))
    return parameters


def _require_few_layers(network: Settings, count: int) -> None:
    if count > MAX_LAYERS:
        raise network.error(f"has {count} layers, above the limit of {MAX_LAYERS}")


def _stack(network: Settings) -> Iterator[tuple[str, Settings]]:
    entries = network.get("confs", list)
    _require_few_layers(network, len(entries))
    for index, entry in enumerate(entries):
        yield str(index), network.within(f"layer {index}").part(entry, "its entry").child("layer")


def _graph(network: Settings) -> Iterator[tuple[str, Settings]]:
    vertices = network.get("vertices", dict)
    for name in _vertex_order(network, list(vertices)):
        vertex = network.within(f"vertex {shown(name)}").typed(vertices[name], "the vertex")
        if len(name) > MAX_NAME_LENGTH:
            raise vertex.error(f"its name is longer than {MAX_NAME_LENGTH} characters")
        while vertex.type_name == "FrozenVertex":
            vertex = vertex.child("underlying")
        if vertex.type_name == "LayerVertex":
            layer = vertex.part(vertex.fields.get("layerConf"), "layerConf").child("layer")
            # A byte that was no UTF-8 is spelled out, so that the name can be printed and saved.
            yield name.encode(errors="backslashreplace").decode(), layer
        elif vertex.type_name not in VERTICES_WITHOUT_PARAMETERS:
            raise vertex.unknown(vertex.type_name)


def _vertex_order(network: Settings, vertices: list[str]) -> list[str]:
    inputs = _names(network, network.fields.get("networkInputs"), "networkInputs")
    _require_few_layers(network, len(inputs) + len(vertices))
    _require_distinct(network, inputs + vertices, "networkInputs and vertices")
    # Derived even where one is stored, because that finds cycles and unknown names.
    order = _topological_order(network, inputs + vertices)
    if network.has("topologicalOrderStr"):
        stored = _names(network, network.fields["topologicalOrderStr"], "topologicalOrderStr")
        _require_distinct(network, stored, "topologicalOrderStr")
        if unknown := set(stored).difference(order):
            raise network.error(f"topologicalOrderStr has the unknown name {shown(min(unknown))}")
        if missing := set(vertices).difference(stored):
            raise network.error(f"topologicalOrderStr lacks the vertex {shown(min(missing))}")
        order = stored
    wanted = set(vertices)
    return [name for name in order if name in wanted]


def _topological_order(network: Settings, names: list[str]) -> list[str]:
    """Kahn's algorithm, breaking each tie as DL4J does."""
    numbers = {name: number for number, name in enumerate(names)}
    consumers: list[list[int]] = [[] for _ in names]
    waiting = [0] * len(names)
    for name, listed in network.get("vertexInputs", dict).items():
        sources = set(_names(network, listed or [], f"the inputs of {shown(name)}"))
        if unknown := [each for each in (name, *sources) if each not in numbers]:
            raise network.error(f"vertexInputs has the unknown name {shown(min(unknown))}")
        waiting[numbers[name]] = len(sources)
        for source in sources:
            consumers[numbers[source]].append(numbers[name])
    order = [number for number, count in enumerate(waiting) if not count]
    for head in order:  # the part not yet visited is the queue
        for consumer in _as_in_a_hash_set(consumers[head]):
            waiting[consumer] -= 1
            if not waiting[consumer]:
                order.append(consumer)
    if len(order) < len(names):
        stuck = next(name for name, count in zip(names, waiting, strict=True) if count)
        raise network.error(f"the graph has a cycle, on which {shown(stuck)} depends")
    return [names[number] for number in order]


def _as_in_a_hash_set(numbers: list[int]) -> list[int]:
    """The order in which Java, from version 8, visits a ``HashSet`` of small integers."""
    buckets = 16
    while len(numbers) > 0.75 * buckets:
        buckets *= 2
    return sorted(numbers, key=lambda number: (number % buckets, number))


def _names(network: Settings, value: object, what: str) -> list[str]:
    names, entry = network.checked(value, list, what), f"an entry of {what}"
    return [network.checked(name, str, entry) for name in names]


def _require_distinct(network: Settings, names: list[str], what: str) -> None:
    for name, count in Counter(names).most_common(1):
        if count > 1:
            raise network.error(f"{shown(name)} occurs {count} times in {what}")
