"""What passes between the layers about one run: its result, its progress and its live view."""
