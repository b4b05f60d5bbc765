"""Locates a control by the accessibility tree, an image, OCR or a model. Start at `finder.py`."""
