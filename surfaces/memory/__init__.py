"""A surface whose apps are Python objects, for running the engine with no browser and no waits."""
