"""Run the core's own functions on the workers of a Dask scheduler.

The workers see the caller's files and cache, so tokens never travel: a task names them by their
file. Dask places the tasks, and runs those of a lost worker again, so each must bear repeating.
Read `tasks`, then `run`.
"""
