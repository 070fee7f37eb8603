# EPyMARL's env config for our tasks. Any entry can be replaced after `with` on the command line.
env: soccer
env_args:
  key: hfo_2v2

test_nepisode: 100
test_interval: 50000
log_interval: 50000
runner_log_interval: 10000
learner_log_interval: 10000
t_max: 2000000
