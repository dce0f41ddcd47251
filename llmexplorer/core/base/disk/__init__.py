"""Files and folders that survive a kill, a full disk and a second instance.

`files` opens or replaces one file, `leases` marks a folder as in use, and `safe_writing` builds on
both to write a user's files all or nothing.
"""
