"""From paths to texts.

In the order in which data passes: `finding` lists the files, `unpacking` opens and decodes them,
`registry` picks one of the `readers` (`not_text` names what none takes), and `records` and
`templates` find each record's text. `stream` drives all that, and hands on the types of `texts`;
`strings` does the same for a test set.
"""
