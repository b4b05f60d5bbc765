"""A GTK form that writes down all that it gets. Only the system's Python has GTK.

Usage: form_app.py TITLE LOG
"""

import json
import sys
from pathlib import Path

import gi

gi.require_version("Gtk", "3.0")
from gi.repository import GLib, Gtk  # noqa: E402

TITLE, LOG = sys.argv[1], Path(sys.argv[2])
GLib.set_prgname(TITLE)
window = Gtk.Window(title=TITLE)
grid = Gtk.Grid(margin=16, row_spacing=10, column_spacing=8)
status = Gtk.Label(label="Ready", xalign=0)
fields = {}


def log(kind, **detail):
    with LOG.open("a") as file:
        file.write(json.dumps({"kind": kind, **detail}) + "\n")


def labelled(row, name, widget):
    label = Gtk.Label(label=f"{name}:", xalign=1, mnemonic_widget=widget)
    grid.attach(label, 0, row, 1, 1)
    grid.attach(widget, 1, row, 3, 1)
    fields[name] = widget
    return widget


def pressed(what):
    def handle(*_):
        log("pressed", what=what)
        status.set_text(f"Pressed {what}")

    return handle


def save(_):
    values = {name: w.get_text() for name, w in fields.items() if isinstance(w, Gtk.Entry)}
    log("saved", **values, Size=size.get_active_text(), Urgent=urgent.get_active())
    status.set_text("Record stored")


def draw(_, context):
    context.set_source_rgb(1, 1, 1)
    context.paint()
    context.set_source_rgb(0, 0, 0)
    context.select_font_face("DejaVu Sans")
    context.set_font_size(14)
    context.move_to(12, 22)
    context.show_text("Painted words")


labelled(0, "Name", Gtk.Entry(width_chars=40))
amount = labelled(1, "Amount", Gtk.Entry())
amount.connect("focus-out-event", lambda w, _: w.set_text(w.get_text().replace(".", "")))
labelled(2, "Password", Gtk.Entry(visibility=False))
size = labelled(3, "Size", Gtk.ComboBoxText())
for option in ("Small", "Large", "Larger"):
    size.append_text(option)
size.set_active(0)
labelled(4, "Owner", Gtk.Entry(text="Zoë Müller", editable=False))
urgent = Gtk.CheckButton(label="Urgent")
grid.attach(urgent, 1, 5, 1, 1)

for column, icon in enumerate(("starred-symbolic", "user-trash-symbolic"), 2):
    button = Gtk.Button.new_from_icon_name(icon, Gtk.IconSize.BUTTON)
    button.get_accessible().set_name("Delete" if "trash" in icon else "")
    button.connect("clicked", pressed(icon.split("-")[-2]))
    grid.attach(button, column, 5, 1, 1)
bin_button = button
for row, person in enumerate(("Ada Lovelace", "Alan Turing"), 6):
    button = Gtk.Button(label="Edit")
    button.connect("clicked", pressed(person))
    grid.attach(Gtk.Label(label=person), 0, row, 1, 1)
    grid.attach(button, 1, row, 1, 1)

canvas = Gtk.DrawingArea(height_request=34)
canvas.connect("draw", draw)
canvas_box = Gtk.EventBox(child=canvas)
canvas_box.connect("button-press-event", pressed("canvas"))
grid.attach(canvas_box, 2, 6, 2, 1)

parts = Gtk.ListStore(str, str)
for number in range(1, 401):
    parts.append([f"Part {number}", str(number * 2)])
table = Gtk.TreeView(model=parts)
for index, header in enumerate(("Part", "Count")):
    table.append_column(Gtk.TreeViewColumn(header, Gtk.CellRendererText(), text=index))
table.connect("row-activated", lambda _, path, __: pressed(parts[path][0])())


def shorten_at_the_first_or_third(_table, path, _column):
    while len(parts) > {0: 30, 2: 3}.get(path.get_indices()[0], 400):
        del parts[-1]


table.connect("row-activated", shorten_at_the_first_or_third)
grid.attach(Gtk.ScrolledWindow(child=table, height_request=150), 0, 8, 4, 1)

store = Gtk.Button(label="Save")
store.connect("clicked", save)
grid.attach(status, 0, 9, 3, 1)
grid.attach(store, 3, 9, 1, 1)
labelled(10, "Branch", Gtk.Entry(text="Main Street", sensitive=False))
window.add(grid)
# Enter in the amount presses the bin, as the window's default button.
bin_button.set_can_default(True)
bin_button.grab_default()
amount.set_activates_default(True)
window.connect("key-press-event", lambda _, event: log("key", key=event.keyval))
store.connect("pressed", lambda _: log("button", state="down"))
store.connect("released", lambda _: log("button", state="up"))
window.show_all()
Gtk.main()
