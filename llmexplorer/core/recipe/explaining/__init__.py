"""What a recipe did, for people: the documents' `fates` and `matches`, then
`distributions` over them all. `drop_rules` turns what one sees into a rule.
"""
