"""Programs that run in another Python environment, whose libraries would clash with ours.

Each needs NumPy, its own library and `harness_wire.py`. `util/guest.py` starts them and calls them.
"""
