"""Cards, tabs and dialogs. They reach each other only through the state."""
