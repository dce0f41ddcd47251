"""The model that the app works with. It lives in a child process, so the app imports no torch.

`child.py` sends calls there, and `chosen.py` knows which model is loaded and what is wrong with it.
`parts.py` makes it, the losses and the trials when they are first needed.
"""
