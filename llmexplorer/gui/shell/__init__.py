"""What surrounds the pages: menus, toolbar, status bar, file actions and dialogs."""
