"""The commands. Each is the function of its name in the module that `COMMANDS` gives for it."""
