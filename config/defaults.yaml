# The settings that people change most, at their defaults. Copy this file and pass it as --config.
# docs/settings.md lists them all.
task: stack
episodes: 10
seed: 0
review: learned
store: runs/experience
out: runs/episodes

student:
  backend: builtin
teacher:
  provider: builtin
gates:
  max_unreviewed_steps: null
reuse:
  enabled: true
background:
  enabled: true
risk:
  max_share: null
