"""Cards, tabs and dialogs. Each knows the state; none knows another."""
