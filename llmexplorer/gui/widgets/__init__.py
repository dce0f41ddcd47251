"""The theme, and small parts that know no corpus.

Read `theme` and `zoom`, then `controls`, which nearly every panel is built from, `cards`,
`table_model` and `tables`. Views that draw themselves use `painting`. The rest stand alone.
"""
