"""The tabular convex programs, solved by an interior-point method."""

import numpy as np
from scipy import sparse

from offsupport.training.program import Program, Solution
from offsupport.training.stack import Stack


def solve(data: Stack, program: Program) -> Solution:
    start = Solution.at(data, program, program.behavior_value, program.behavior_flow)
    values, flows = zip(*(_solve_run(data, program, run) for run in range(len(data))), strict=True)
    value = data.tensor(values).clamp(program.lowest, program.highest)
    flow = data.pairs(flows).clamp(min=0).minimum(program.capacity)
    # Where the behaviour is optimal already, every flow may be, and the behaviour is the one to keep.
    return start.where(start.converged(0.0), start.improved(data, program, value, flow, steps=0))


def _solve_run(data: Stack, program: Program, run: int) -> tuple[np.ndarray, np.ndarray]:
    """Minimise over the value v, with the flow x as the multiplier of td(v) <= excess + flow_curvature x.

    Excess costs the pair's capacity. The unknown is v's distance from the behaviour's value, which is well scaled.
    """
    import clarabel

    n_states, n_pairs = data.n_states, len(data.samples[run].count)
    cost, value_curvature, centre, lowest, highest = (
        part[run].cpu().numpy()
        for part in (program.cost, program.value_curvature, program.behavior_value, program.lowest, program.highest)
    )
    payoff, flow_curvature, capacity = (
        part[run, :n_pairs].cpu().numpy() for part in (program.payoff, program.flow_curvature, program.capacity)
    )
    first_row, first_column = run * data.n_pairs, run * n_states
    bellman = data.bellman.matrix[first_row : first_row + n_pairs, first_column : first_column + n_states]
    capped, curved = np.flatnonzero(np.isfinite(capacity)), np.flatnonzero(flow_curvature)
    pairs, states = sparse.eye_array(n_pairs, format="csc"), sparse.eye_array(n_states)
    constraints = sparse.block_array(
        [
            [bellman, -pairs[:, capped], -pairs[:, curved]],
            [None, -sparse.eye_array(len(capped)), None],
            [-states, None, None],
            [states, None, None],
        ],
        format="csc",
    )
    # No optimal value exceeds 1 / (1 - discount); a finite limit keeps the states that no row mentions in place.
    highest = np.minimum(highest, 2 / (1 - data.samples[run].discount))
    limits = np.concatenate([-payoff - bellman @ centre, np.zeros(len(capped)), centre - lowest, highest - centre])
    quadratic = np.concatenate([value_curvature, np.zeros(len(capped)), 1 / flow_curvature[curved]])
    linear = np.concatenate([cost + value_curvature * centre, capacity[capped], np.zeros(len(curved))])
    settings = clarabel.DefaultSettings()
    settings.verbose, settings.max_threads = False, 1
    settings.tol_gap_abs = settings.tol_gap_rel = settings.tol_feas = 1e-12
    cones = [clarabel.NonnegativeConeT(len(limits))]
    found = clarabel.DefaultSolver(
        sparse.diags_array(quadratic, format="csc"), linear, constraints, limits, cones, settings
    ).solve()
    return centre + np.array(found.x[:n_states]), np.array(found.z[:n_pairs])
