"""The one owner of what is open and selected, and the jobs that change it."""
