"""What a key would act on, so that policy can judge it by that control's name."""

from collections.abc import Sequence
from dataclasses import replace

from ....capabilities.model.chords import keys_of
from ...protocol import Element
from ..input.devices import WHEEL
from ..screen.scene import CONTAINERS, Scene
from .match import Match, of_node

_PRESSABLE = ("button", "menuitem", "checkbox", "radio", "link", "tab")


def key_target(chord: str, scene: Scene) -> Element:
    """The focused control, with the names of the others that the key may press."""
    *held, key = _keys(chord)
    nodes = scene.nodes or []
    # A window or a table may claim the focus along with the control in it, which comes later.
    focused = next((n for n in reversed(nodes) if n.focused and n.role not in CONTAINERS), None)
    known = any(node.focused for node in nodes) and len(scene.windows) == 1
    # Tab only leaves a control, even one that no step may press.
    match = of_node(focused) if focused and key != "Tab" else Match("ocr", scene.window.box)
    return replace(match.element(), possible_names=_pressed_by(held, key, scene, known=known))


def field_with_key(chord: str, field: Match, scene: Scene) -> Element:
    """A field that is about to get a key, with the names of the controls that the key may press."""
    *held, key = _keys(chord)
    # OCR can't tell a box of several lines from a tall one of a single line.
    is_text = key in ("", "Space") or (key == "Enter" and field.node and field.node.multiline)
    if is_text and not held:
        return field.element()
    others = _pressed_by(held, key, scene, known=field.node is not None)
    return replace(field.element(), possible_names=others)


def _keys(chord: str) -> Sequence[str]:
    return [""] if not chord or chord.casefold() in WHEEL else keys_of(chord)


def _pressed_by(held: Sequence[str], key: str, scene: Scene, *, known: bool) -> tuple[str, ...]:
    """`known` says that the tree tells which control gets the key, and which is the default."""
    nodes, in_menu = scene.nodes or [], len(scene.windows) > 1

    def on_screen() -> list[str]:
        controls = (node for node in nodes if node.role in _PRESSABLE and not node.covered)
        return [*(node.name for node in controls), *(line.text for line in scene.lines)]

    possible: list[str] = []
    if key in ("Enter", "Space") and not known:
        possible = on_screen()
    elif not key and in_menu:
        possible = [node.name for node in nodes if node.role == "menuitem"]
    elif key == "Enter":
        possible = [node.name for node in nodes if node.default]
    elif len(key) == 1 and ("Alt" in held or (in_menu and not held)):
        # An underlined letter presses its control from anywhere.
        possible = [name for name in on_screen() if key.casefold() in name.casefold()]
    return tuple(filter(None, possible))
