"""All the logic, with no Qt. Long work is a generator of progress: see `work`."""
