# The experiments that the WMRL and CORAL papers lack. The verdicts go to summary/claims.csv; docs/claims.md explains.
# Each environment brings its own data distribution and finite classes, as formulas in the data size N.
name: papers
seeds: 500
sizes: [1e4, 1e5, 1e6, 1e7, 1e8]
claims: true
report: {title: The claims of WMRL and CORAL}
quantities: [concentrability, utc, wltc, sltc, action_gap, validity, bounds]

environments:
  # CORAL, Proposition 1: a bad arm that is seen about twice, and a candidate that puts almost no mass anywhere.
  rare-arm:
    kind: bandit
    rewards: [1/2, 1/3]
    noise: [none, bernoulli]
    data: [1 - 2/N, 2/N]
    classes:
      default: {weights: [[1 / (1 - 2/N), 0], [0, 2]], values: [1/2]}

  # Theorems 1 and 2: a near tie, a common bad arm that defeats cloning, and a rare one that defeats plain MIS.
  four-arms:
    kind: bandit
    let: {gap: 1 / sqrt(N), third: 1/3 - 2/N}
    rewards: [1/2, 1/2 - gap, 1/4, 1/3]
    data: [1/3, 1/3, third, 2/N]
    classes:
      default:
        weights: [[3, 0, 0, 0], [0, 3, 0, 0], [0, 0, 1/third, 0], [0, 0, 0, 2]]
        values: [1/2]
      regularised:  # the same, and the solution for alpha = 4 / sqrt(N)
        let: {alpha: 4 / sqrt(N), best: 3/2 + gap / (4 * alpha)}
        weights: [[3, 0, 0, 0], [0, 3, 0, 0], [0, 0, 1/third, 0], [0, 0, 0, 2], [best, 3 - best, 0, 0]]
        values: [1/2, 1/2 - 2 * alpha * best]

  # Theorem 3: a rare state with a large gap, which a candidate may leave without weight, and a common near tie.
  two-contexts:
    kind: contextual-bandit
    let: {gap: 1 / sqrt(N), rare: N^-0.25}
    rewards: [[1/2, 0], [1/2, 1/2 - gap]]
    initial: [rare, 1 - rare]
    data: [[rare/2, rare/2], [(1 - rare)/2, (1 - rare)/2]]
    classes:
      default:
        weights: [[[2, 0], [2, 0]], [[2, 0], [0, 2]], [[0, 0], [2, 0]], [[0, 0], [0, 2]]]
        values: [[1/2, 1/2]]
      alpha-1/2:  # the same, and the solution for alpha = 1 / sqrt(N), whole and without its rare state
        weights:
          [[[2, 0], [2, 0]], [[2, 0], [0, 2]], [[0, 0], [2, 0]], [[0, 0], [0, 2]],
           [[2, 0], [5/4, 3/4]], [[0, 0], [5/4, 3/4]]]
        values: [[1/2, 1/2], [1/2 - 4 * gap, 1/2 - 5/2 * gap]]

  # Proposition 3, for a large alpha: the regularised solution loses about alpha.
  large-alpha-1/4:
    kind: bandit
    let: {alpha: N^-0.25}
    rewards: [1, 1 - alpha]
    noise: none
    data: [0.02, 0.98]
    classes:
      default: &biased {weights: [[1.49, 0.99], [50, 0]], values: [1 - 2.98 * alpha, 1]}
      alpha-1/4: *biased
  large-alpha-3/8:
    kind: bandit
    let: {alpha: N^-0.375}
    rewards: [1, 1 - alpha]
    noise: none
    data: [0.02, 0.98]
    classes: {default: *biased, alpha-3/8: *biased}

  # Proposition 3, for a small alpha: nothing keeps the weight in the rare state.
  small-alpha:
    kind: contextual-bandit
    let: {rare: N^-0.25, usual: 1 - 2/N}
    rewards: [[1/2, 1/3], [1/2, 1/3]]
    noise: [[bernoulli, none], [none, none]]
    initial: [rare, 1 - rare]
    data: [[rare * usual, rare * 2/N], [(1 - rare) * usual, (1 - rare) * 2/N]]
    classes:
      default:
        weights: &whole-or-not [[[1/usual, 0], [1/usual, 0]], [[0, 0], [1/usual, 0]]]
        values: [[1/2, 1/2]]
      alpha-1/2:
        let: {value: 1/2 - 2 / sqrt(N) / usual}
        weights: *whole-or-not
        values: [[value, value], [1/2, 1/2]]

  # Theorem 4. From the start, two actions reach the paying state with nearly the same chance, or else the empty one.
  # The third reaches, as in Figure 1, a state without data where only one action pays.
  fork:
    kind: inline
    discount: 0.5
    let: {gap: 1 / sqrt(N)}
    transitions:
      - [[0, 1/2, 1/2, 0], [0, 1/2 - gap, 1/2 + gap, 0], [0, 0, 1/2, 1/2]]
      - [[0, 1, 0, 0], [0, 1, 0, 0], [0, 1, 0, 0]]
      - [[0, 0, 1, 0], [0, 0, 1, 0], [0, 0, 1, 0]]
      - [[0, 0, 0, 1], [0, 0, 0, 1], [0, 0, 0, 1]]
    rewards: [[0, 0, 0], [1, 1, 1], [0, 0, 0], [1, 0, 0]]
    initial: [1, 0, 0, 0]
    data: [[0.2, 0.2, 0.2], [0.2, 0, 0], [0.2, 0, 0], [0, 0, 0]]
    classes:
      default:
        weights:
          - [[5/2, 0, 0], [5/4, 0, 0], [5/4, 0, 0], [0, 0, 0]]
          - [[0, 5/2, 0], [5/4 - 5/2 * gap, 0, 0], [5/4 + 5/2 * gap, 0, 0], [0, 0, 0]]
          - [[0, 0, 5/2], [0, 0, 0], [5/4, 0, 0], [0, 0, 0]]
        values: [[1/2, 2, 0, 2]]

  # WMRL. Every policy leaks into the third state, which has no data, so no policy is concentrable. The second action
  # is just better than the first, and the third is much worse.
  leak:
    kind: inline
    discount: 0.9
    let: {gap: 1 / sqrt(N)}
    transitions:
      - &leaking [[0.45, 0.45, 0.1], [0.45 + gap, 0.45 - gap, 0.1], [0.2, 0.7, 0.1]]
      - *leaking
      - [[0, 0, 1], [0, 0, 1], [0, 0, 1]]
    rewards: [[1, 1, 1], [0, 0, 0], [1/2, 1/2, 1/2]]
    initial: [1/2, 1/2, 0]
    data: [[1/6, 1/6, 1/6], [1/6, 1/6, 1/6], [0, 0, 0]]
    classes:
      default:  # the saddle point of Theorem 5.2, and its weights moved to each other action
        let:
          low: 0.9 * (0.45 + gap) / 0.19
          start0: 1/2 + 0.1 * (1 + low) * (1/2 + 0.3 * (1.1 + gap))
          start1: 1/2 + 0.1 * low * (1/2 + 0.3 * (1.6 - gap))
          w0: 0.2 * (start0 + 0.9 * (0.45 + gap) * (start0 + start1) / 0.19)
          w1: 0.2 * (start1 + 0.9 * (0.45 - gap) * (start0 + start1) / 0.19)
          worse: -0.9 * (0.25 + gap)
        weights:
          - [[3 * w0, 0, 0], [3 * w1, 0, 0], [0, 0, 0]]
          - [[0, 3 * w0, 0], [0, 3 * w1, 0], [0, 0, 0]]
          - [[0, 0, 3 * w0], [0, 0, 3 * w1], [0, 0, 0]]
        state_weights: [[w0, w1, 0], [w0, w1, 0], [w0, w1, 0]]
        policies:
          - [[1, 0, 0], [1, 0, 0], [1, 0, 0]]
          - [[0, 1, 0], [0, 1, 0], [1, 0, 0]]
          - [[0, 0, 1], [0, 0, 1], [1, 0, 0]]
        values: [[1 + low, low, 0]]
        discriminators: [[[-0.9 * gap, 0, worse], [-0.9 * gap, 0, worse], [0, 0, 0]]]

datasets:
  given: {behavior: {kind: given}}

# The CORAL paper knows the behaviour policy, and plays uniformly where a candidate has no weight.
algorithms:
  mis: &as-printed {method: mis, functions: finite, behavior: known, fallback: uniform, environments: [rare-arm, four-arms, fork]}
  valid-mis: {<<: *as-printed, valid_only: true, environments: [rare-arm, four-arms]}
  pro-mab: {<<: *as-printed, method: pro-mab, alpha: 4 / sqrt(N), classes: regularised, environments: [four-arms]}
  algorithm-2: {<<: *as-printed, method: alm-mab, environments: [rare-arm, four-arms]}
  lcb: {method: lcb, environments: [rare-arm, four-arms]}
  algorithm-3: {<<: *as-printed, method: alm-cb, environments: [two-contexts, large-alpha-1/4, large-alpha-3/8, small-alpha]}
  pro-cb-0: {<<: *as-printed, method: pro-cb, alpha: 0, environments: [two-contexts, small-alpha]}
  pro-cb-1/2: {<<: *as-printed, method: pro-cb, alpha: N^-0.5, classes: alpha-1/2, environments: [two-contexts, small-alpha]}
  pro-cb-3/8: {<<: *as-printed, method: pro-cb, alpha: N^-0.375, classes: alpha-3/8, environments: [large-alpha-3/8]}
  pro-cb-1/4: {<<: *as-printed, method: pro-cb, alpha: N^-0.25, classes: alpha-1/4, environments: [large-alpha-1/4]}
  coral-model-based: {<<: *as-printed, method: coral, variant: model-based, separate_data: both, environments: [fork]}
  coral-model-free: {<<: *as-printed, method: coral, variant: model-free, separate_data: starts, environments: [fork]}
  wmrl: {method: wmrl, tolerance: 1e-8, environments: [leak]}  # the gap is as small as 1e-4
  wmrl-finite: {method: wmrl, functions: finite, environments: [leak]}
  bc: {method: bc, environments: [four-arms, two-contexts, fork, leak]}
