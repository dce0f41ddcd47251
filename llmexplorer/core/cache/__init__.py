"""What is kept so that no work is done twice: `entries` of tokens on disk, whose `integrity` can
be checked, and the `results` computed from them. `spreading` hands such work to a cluster.
"""
