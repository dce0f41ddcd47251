"""The dialogs, which `on_demand` opens; `export_form` is part of `export_dialog`."""
