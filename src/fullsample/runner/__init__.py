"""The processes of a run. Importing them does not load Prefect.

The caller (`launch`) answers unchanged waves itself. For the rest it starts a `host` process with
an environment of its own, which runs the flows beside two helpers: the Prefect server, and one
that holds Great Expectations. So the three slow imports overlap, and the caller stays as it was.
"""
