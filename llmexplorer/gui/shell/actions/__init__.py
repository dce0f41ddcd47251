"""What the menus do.

Read `file_actions` and `source_watch` (opening), `saving`, `pictures`, `lessons`, then `launcher`.
"""
