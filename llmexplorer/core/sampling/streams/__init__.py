"""The tokens that windows run over. Read `stream`, then `stretches` and `stream_with_bos`."""
