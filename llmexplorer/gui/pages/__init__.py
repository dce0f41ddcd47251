"""The app's panels by subject: `sampling`, `words` and `corpus`. No page knows another.

Read `contents`, where a tab is one line, then `page`, which builds the tabs, and `analysis`,
which computes for a panel in view. `merges` is shown by two of the pages.
"""
