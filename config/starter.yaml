# A small study to edit. Run it with: offsupport run study.yaml
name: starter  # results go to results/<name>/
seeds: 10
sizes: [1000, 10000]  # transitions, or episodes where sampling is "episodes"

environments:
  lake: {kind: gymnasium, id: FrozenLake-v1, options: {is_slippery: true}, discount: 0.95}
  # sepsis: {kind: icu-sepsis, discount: 0.99}
  # maze: {kind: random-goal, discount: 0.95}  # a new instance for each seed
  # mine: {kind: file, path: mdp.npz, discount: 0.9}  # paths are relative to this file

datasets:
  full: {behavior: {kind: epsilon-greedy, epsilon: 0.5}}
  holes: {behavior: {kind: epsilon-greedy, epsilon: 0.5}, hide_actions: 0.2}
  # walks: {behavior: {kind: optimality, level: 0.9}, sampling: episodes, horizon: 50}

algorithms:  # every key but `method` has a default
  wmrl: {method: wmrl}
  coral: {method: coral}
  bc: {method: bc}
  # uncapped: {method: wmrl, cap: none, solver: exact}
  # network: {method: wmrl, functions: mlp}
