"""What all formats share. Read `format` first, then `meta` and `manifest`.

`boundaries` and `origin_table` store what token IDs cannot tell: where documents and answers lie,
and which file each came from. `pt_file` writes tensors.
"""
