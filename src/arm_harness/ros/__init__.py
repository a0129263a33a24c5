"""The node graph. Each node is a module here that runs with `python -m`.

`graph` lists the nodes of a run, and `starter` or `launching` starts them.
"""
