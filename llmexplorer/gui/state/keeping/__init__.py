"""What outlasts the app, beside its preferences.

`shelf` has the settings of each corpus, and `unfinished` an opening that was cut short. `store`
reads and writes the files.
"""
