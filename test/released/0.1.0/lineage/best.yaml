review: never
task: lift
