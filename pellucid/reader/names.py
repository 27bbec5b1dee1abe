"""Names a network's hidden layers."""

from collections import Counter

from pellucid.model.program import Step
from pellucid.reader.layers import Layers, RawLayer
from pellucid.reader.linear import Linear


def name_layers(layers: Layers) -> list[str]:
    """Numbers for a plain network. Otherwise the module that its builder wrote, and the part."""
    if layers.numbered:
        return [f"hidden_{index}" for index in range(1, len(layers.hidden) + 1)]
    parts = [_parts(found, layers.between(found)[0]) for found in layers.hidden]
    tops = {scope.partition(".")[0] for scope, _ in parts if scope}
    if len(tops) == 1 and all("." in scope for scope, _ in parts if scope):  # the model's own name
        parts = [(scope.partition(".")[2], role) for scope, role in parts]
    names = [".".join(filter(None, (scope, role))) or "dense" for scope, role in parts]
    names = [f"layer.{name}" if name[0].isdigit() else name for name in names]
    counts, seen = Counter([*names, "input", "output"]), Counter[str]()
    for index, name in enumerate(names):
        seen[name] += 1
        names[index] = name if counts[name] == 1 else f"{name}_{seen[name]}"
    return names


def _parts(found: RawLayer, steps: dict[Step, Linear]) -> tuple[str, str]:
    """The scope of the step that says most about a layer, and what the layer is within it."""
    telling = [s for s, linear in steps.items() if s.op == "Dense" or linear.kind != "sum"]
    main = telling[-1] if telling else found.neurons.values
    later = [step for step in steps if step.order > main.order]
    scope = next((s.node.scope for s in (main, *later) if s.node.scope), "")
    if role := found.neurons.values.node.role or main.node.role:
        return scope, role
    match main.op:
        case "Dense":
            return scope, "conv" if "Conv" in main.node.op and not scope else ""
        case "Softmax":
            return scope, "weights" if any(s.op == "Product" for s in steps) else "softmax"
        case "ReduceMax" | "ReduceMin":
            return scope, main.op.removeprefix("Reduce").lower()
        case "Product":
            return scope, "mix"
        case "Mul" | "Div" if telling:
            return scope, "product"
    return scope, "" if scope else found.neurons.activation.split()[0].lower()
