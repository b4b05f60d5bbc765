"""The console's users, their sign-ins, and the webhooks that are owed messages."""
