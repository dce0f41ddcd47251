"""What the menus do.

Read `file_actions` (opening), `saving`, `pictures`, `lessons` with its two parts, then `launcher`.
"""
