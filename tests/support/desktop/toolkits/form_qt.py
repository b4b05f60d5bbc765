"""The form of form.tcl in Qt, which only the system's Python has. Usage: form_qt.py LOG"""

import sys
from pathlib import Path

from PyQt5 import QtWidgets as Qt


def note(*fields):
    with Path(sys.argv[1]).open("a", encoding="utf-8") as file:
        file.write("\t".join(map(str, fields)).replace("\n", "/") + "\n")


def save():
    ticks = (int(box.isChecked()) for box in (urgent, paid))
    note("saved", name.text(), password.text(), notes.toPlainText(), size.currentText(), *ticks)
    status.setText("Record stored")


app = Qt.QApplication(["form"])
window = Qt.QWidget(windowTitle="Form")
form = Qt.QFormLayout(window)
form.setVerticalSpacing(10)
form.addRow("Name:", name := Qt.QLineEdit("Old text"))
form.addRow("Owner:", Qt.QLineEdit("Zoë Müller", readOnly=True))
form.addRow("Password", password := Qt.QLineEdit("was here", echoMode=Qt.QLineEdit.Password))
form.addRow("Notes:", notes := Qt.QPlainTextEdit("first\nsecond", maximumHeight=80))
form.addRow("Size:", size := Qt.QComboBox())
size.addItems(["Small", "Large", "Larger"])
form.addRow("", urgent := Qt.QCheckBox("Urgent"))
form.addRow("", paid := Qt.QCheckBox("Paid", checked=True))
form.addRow("", parts := Qt.QListWidget(maximumHeight=100))
parts.addItems([f"Part {number}" for number in range(1, 41)])
parts.itemDoubleClicked.connect(lambda item: note("opened", item.text()))
form.addRow(status := Qt.QLabel("Ready", minimumWidth=110), Qt.QPushButton("Save", clicked=save))
window.show()
app.exec_()
