"""The desktop app: views over `core`, which does all the computing.

Read `app` and `main_window`, then down the layers, of which each imports only the later ones:
`shell`, `pages`, `text`, `widgets`, `state`.
"""
