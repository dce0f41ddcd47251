"""What outlasts the app, beside its preferences.

`shelf` has the settings of each corpus, and `store` reads and writes the files.
"""
