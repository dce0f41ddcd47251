"""From files to a corpus's tables. Start with `loading`, which divides the files into `parts`.

In a part, `builder` tokenizes `text_batches`, finds their `answers`, and stores all.
`joining` makes the parts on threads and unites them; `cluster_filling` does so on a cluster.
"""
