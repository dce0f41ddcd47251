"""The dialogs, which `Dialogs` in `shell.menus` opens; `export_form` is part of `export_dialog`."""
