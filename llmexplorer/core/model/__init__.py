"""Language models: they take batches, and know no corpus. Start reading at `gpt`.

`facts`, `configuration` and `hub` import no torch, so the app's own process may use them.
"""
