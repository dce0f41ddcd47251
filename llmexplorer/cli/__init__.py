"""The command line: arguments, progress and exit codes. The logic is in `core`.

`main` runs a command. `arguments` lists the commands and their flags, of which `setting_flags`
derives most from the declared settings. `opening` opens what they name, a module in
`commands` does the work, and `terminal` prints.
"""
