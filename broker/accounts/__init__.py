"""The console's users and their sign-ins, and webhooks with their pending deliveries."""
