"""The model that the app works with. It lives in a child process, so the app imports no torch.

`child.py` sends calls there, and `chosen.py` knows which model is loaded and what is wrong with it.
"""
