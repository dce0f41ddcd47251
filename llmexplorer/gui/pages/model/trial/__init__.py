"""The Trial tab: `panel.py` has the controls, `curves.py` the plot and `run_table.py` the runs."""
