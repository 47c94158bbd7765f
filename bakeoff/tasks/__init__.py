"""What is predicted. Start at `table`, which lists the tasks and their metrics."""
