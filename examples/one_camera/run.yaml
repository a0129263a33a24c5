# From the repository's root, with a model of your choice as the teacher:
#   ./run sim --config examples/one_camera/run.yaml --set teacher.provider=openai --set teacher.model=MODEL
# Or with no teacher:
#   ./run sim --config examples/one_camera/run.yaml --review never
robot: examples/one_camera/rig.yaml
task: examples/one_camera/task.yaml
episodes: 3
student:
  backend: python
  path: examples/one_camera/policy.py:student
