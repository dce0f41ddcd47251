"""What all the rest stands on. Read `work`, `problems` and `errors` first: everything uses them.

`disk` writes safely, `parallel` uses more cores, and `bulk` handles millions of strings at once.
"""
