"""From files to a corpus's tables. Start with `loading`, which divides the files into `parts`.

In a part, `builder` tokenizes `text_batches`, finds their `answers`, and stores all by `indexing`.
The `scheduler` makes parts on threads, or `cluster_filling` on a cluster; `joining` unites them.
"""
