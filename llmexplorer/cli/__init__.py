"""The command line: arguments, progress and exit codes. The logic is in `core`."""
