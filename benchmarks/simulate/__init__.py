"""The real engine against generated apps, crashes and scripted operators, in virtual time."""
