"""What a key with no target would act on, so that policy can judge it by that control's name."""

from dataclasses import replace

from ....capabilities.model.chords import keys_of
from ...protocol import Element
from ..input.devices import WHEEL
from ..screen.scene import CONTAINERS, Scene
from .match import Match, of_node

_PRESSABLE = ("button", "menuitem", "checkbox", "radio", "link", "tab")


def key_target(chord: str, scene: Scene) -> Element:
    """The focused control, with the names of the others that the key may press."""
    *held, key = [""] if not chord or chord.casefold() in WHEEL else keys_of(chord)
    nodes = scene.nodes or []
    # A window or a table may claim the focus along with the control in it, which comes later.
    focused = next((n for n in reversed(nodes) if n.focused and n.role not in CONTAINERS), None)
    in_menu = len(scene.windows) > 1
    known = any(node.focused for node in nodes) and not in_menu

    def on_screen() -> list[str]:
        controls = (node for node in nodes if node.role in _PRESSABLE and not node.covered)
        return [*(node.name for node in controls), *(line.text for line in scene.lines)]

    possible: list[str] = []
    if key in ("Enter", "Space") and not known:
        possible = on_screen()
    elif not chord and in_menu:
        possible = [node.name for node in nodes if node.role == "menuitem"]
    elif key == "Enter":
        possible = [node.name for node in nodes if node.default]
    elif len(key) == 1 and ("Alt" in held or (in_menu and not held)):
        # An underlined letter presses its control from anywhere.
        possible = [name for name in on_screen() if key.casefold() in name.casefold()]
    # Tab only leaves a control, even one that no step may press.
    match = of_node(focused) if focused and key != "Tab" else Match("ocr", scene.window.box)
    return replace(match.element(), possible_names=tuple(filter(None, possible)))
