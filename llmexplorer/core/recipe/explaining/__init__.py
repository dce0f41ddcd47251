"""What a recipe did, for people: each document's `reasons`, `matches` and `document_rows`, then
`document_groups` and `distributions` over them all. `drop_rules` turns what one sees into a rule.
"""
