"""What is kept so that no work is done twice: `entries` of tokens on disk, and the `results`
computed from them. `lending` keeps a file's tokens once. `spreading` hands work to a cluster.
"""
