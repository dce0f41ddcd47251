"""Use more cores: `runners` and `processes` for a process, the others for a second thread."""
