"""What the menus do.

Read `file_actions` (opening), `saving`, `pictures`, `lessons`, then `launcher`.
"""
