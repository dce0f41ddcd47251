"""What is kept so that no work is done twice: `entries` of tokens on disk, and the `results`
computed from them. `spreading` hands such work, and checking the tokens, to a cluster.
"""
