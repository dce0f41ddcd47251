"""What surrounds the pages.

Read `workbench`, which holds them, then `menus` and `toolbar`, and what those lead to: `actions`,
`dialogs`, `reading` and `find_bar`. `status_bar` and `notices` report back; `appearance` keeps
the theme and the layout.
"""
