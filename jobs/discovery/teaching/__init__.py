"""Teaching in the console: a person or a planner does a task once, on a worker's screen."""
