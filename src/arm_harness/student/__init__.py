"""The students that users bring.

A back end maps named arrays to named arrays: `openpi`, `vla_eval`, `gr00t` and `onnx_file`. A `profile` says
what its `inputs` and `outputs` mean, and `adapter` makes a student of the two. `space` runs a profile the
other way, for a foreign world that takes the policy's rows as they are.
"""
