"""What outlasts the app, beside its preferences.

`shelf` has the settings of each corpus, `session` what was open, and `store` writes for both.
"""
