"""How it was read: the files, the options and a preview, in one dialog."""
