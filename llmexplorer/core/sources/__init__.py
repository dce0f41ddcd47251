"""From paths to texts.

In the order in which data passes: `finding` lists the files, `unpacking` opens and decodes them,
`readers` knows each kind of file, and `records` and `templates` find each record's text. `stream`
drives all that, and hands on the types of `texts`; `strings` does the same for a test set.
"""
