"""Use more cores: `processes` for a child process, `side_by_side` for a second thread."""
