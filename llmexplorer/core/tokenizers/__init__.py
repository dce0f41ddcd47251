"""Vocabularies, the engines behind them, and where a text may be cut."""
