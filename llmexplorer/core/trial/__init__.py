"""A trial: a tiny GPT trained on a plan's batches, to see how their settings act.

`runs.py` has what a trial leaves, as plain values. `feed.py` chooses the batches and the tokens
that the model knows, and `running.py` hands them to the training loop of `core/model/trial.py`.
"""
