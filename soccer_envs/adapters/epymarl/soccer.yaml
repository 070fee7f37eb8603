# EPyMARL's env config for our tasks. Any entry can be replaced after `with` on the command line.
env: soccer
env_args:
  key: hfo_2v2
  # EPyMARL's command line takes only the entries that are listed. With null, the task's own value holds.
  reward: null
  teammate: null
  render_mode: null

test_nepisode: 100
test_interval: 50000
log_interval: 50000
runner_log_interval: 10000
learner_log_interval: 10000
t_max: 2000000
