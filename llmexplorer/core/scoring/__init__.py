"""Batches through a model. torch is imported only when a model is loaded.

`fit` checks that a model suits the tokens, `cost` says how long it will take, `totals` adds the
losses up, and `running` is the loop. `scorer` is what the column `loss` depends on.
"""
