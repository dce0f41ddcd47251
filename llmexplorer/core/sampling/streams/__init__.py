"""The tokens that windows run over. Read `stream`, then `stretches`."""
