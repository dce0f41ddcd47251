"""The dialogs. Read `on_demand`, which opens each; `export_form` is part of `export_dialog`."""
