# Tables, linear functions and MLPs on the same data. FrozenLake's features are one-hot; the others have fewer
# features than states, so a linear function cannot express everything there.
name: functions
seeds: 5
sizes: [3000, 30000]
report: {title: 'Tables, linear functions and MLPs'}

environments:
  frozen-lake: {kind: gymnasium, id: FrozenLake8x8-v1, discount: 0.99}
  garnet: {kind: garnet, states: 50, features: 16, discount: 0.95}
  icu-sepsis: {kind: icu-sepsis, discount: 0.99}

datasets:
  hide-20: {behavior: {kind: epsilon-greedy, epsilon: 0.5}, hide_actions: 0.2}

algorithms:
  wmrl-tabular: {method: wmrl}
  wmrl-linear: {method: wmrl, functions: linear}
  wmrl-mlp: {method: wmrl, functions: mlp}
  coral-tabular: {method: coral}
  coral-linear: {method: coral, functions: linear}
  coral-mlp: {method: coral, functions: mlp}
  bc: {method: bc}
