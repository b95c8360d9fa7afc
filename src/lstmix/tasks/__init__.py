"""What a model is asked, and how its answers are decoded and scored. A new task is a `Task` in `TASKS`."""
