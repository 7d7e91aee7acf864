import math
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from portfolio.cnf.formula import from_clauses
from portfolio.models import KINDS, FitOptions, fit
from portfolio.models.classes import ClassBelief, Grid
from portfolio.scheduling.actions import Action, Outcome, Run, Status
from portfolio.scheduling.belief import Deferred, Ignorance, Scope
from portfolio.scheduling.ledger import LEAN, PLAIN, Contender
from portfolio.scheduling.loop import Observer, schedule
from portfolio.scheduling.policy import Policy
from portfolio.scheduling.settings import Settings, sized
from portfolio.scheduling.simulation import SimulatedRunner
from portfolio.solving import Lineup, Request, policy_for
from tests import synthetic
from tests.helpers import OPENER, POOL, pigeonhole, random_clauses

ABC = [Contender(name) for name in "abc"]
SHIPPED = [Contender(solver.name, solver.complete, solver.seeded) for solver in POOL.values()]


def belief_about(formula, kind):
    return Lineup(POOL, kind).belief_about(formula)


@pytest.fixture(scope="module")
def model():
    return fit("latent", synthetic.specialists()[0], FitOptions())


def play(belief, contenders, settings, fates=None):
    """`fates` maps a solver to the time at which each of its runs ends, and how. Others run for ever."""
    actions = []

    def outcome_of(action):
        assert action.duration > 0
        assert action.run not in [other.run for other in runner.running]
        assert len(actions) < 3000
        actions.append(action)
        at, status = (fates or {}).get(action.run.solver, (math.inf, None))
        if at - action.elapsed <= action.duration:
            return Outcome(action, status, at - action.elapsed)
        return Outcome(action, Status.TIMEOUT, action.duration)

    runner = SimulatedRunner(outcome_of)
    return schedule(Policy(contenders, settings), belief, runner, Observer()), actions, runner.clock


def shares(actions):
    spent = Counter()
    for action in actions:
        spent[action.run.solver] += action.duration
    return {name: seconds / spent.total() for name, seconds in spent.items()}


def test_the_best_discounted_action_comes_first_and_a_failure_moves_on(model):
    belief = model.belief(np.array([0.0, 1, 0]))
    outcome, actions, _ = play(belief, ABC, Settings(100), {"c": (5, Status.SAT)})
    assert actions[0].run == Run("b")
    assert actions[0].chance > 0.6
    assert outcome.action.run == Run("c")


def test_a_harsher_discount_gives_shorter_actions(model):
    belief = model.belief(np.array([0.0, 1, 0]))
    harsh, mild = (play(belief, ABC, Settings(100, discount=gamma))[1][0].duration for gamma in (0.5, 0.999))
    assert harsh < mild / 4


def test_the_soft_policy_draws_by_its_seed(model):
    belief = model.belief(np.array([1.0, 1, 0]) / 2)
    first = [play(belief, ABC, Settings(100, soft=True, seed=seed))[1][0] for seed in (*range(30), 0)]
    assert first[0] == first[-1]
    assert {"a", "b"} <= {action.run.solver for action in first}


def test_a_run_is_resumed_where_it_paused(model):
    _, actions, _ = play(model.belief(np.zeros(3)), ABC, Settings(100))
    elapsed = Counter()
    for action in actions:
        assert action.elapsed == pytest.approx(elapsed[action.run])
        elapsed[action.run] += action.duration
    assert len(actions) > len(elapsed)
    assert elapsed.total() == pytest.approx(100)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("soft", [False, True])
@pytest.mark.parametrize("limit", [100, 5000, 10**6])
@pytest.mark.parametrize("clauses", [pigeonhole(9, 8), random_clauses(500, 2100)], ids=["crafted", "random"])
def test_far_past_the_cutoff_one_run_of_a_complete_solver_gets_most_of_the_time(kind, soft, limit, clauses):
    settings = sized(Settings(limit, soft=soft), SHIPPED, 10_000)
    belief = belief_about(from_clauses(clauses), kind)
    _, actions, clock = play(belief, SHIPPED, settings)
    late = Counter()
    for action, end in zip(actions, np.cumsum([action.duration for action in actions]), strict=True):
        late[action.run] += np.clip(end - belief.scope.cutoff, 0, action.duration)
    ((leader, seconds),) = late.most_common(1)
    assert POOL[leader.solver].complete
    assert seconds >= 0.8 * late.total()
    assert clock == pytest.approx(limit)


@given(
    st.permutations("abc"),
    st.sampled_from([Status.FAILED, Status.GAVE_UP]),
    st.floats(0.1, 1e4),
    st.integers(1, 4),
    st.booleans(),
)
def test_without_a_limit_it_goes_on_while_a_complete_solver_can(model, order, ending, when, jobs, soft):
    fates = {order[0]: (when, ending), order[1]: (1.0, ending), order[2]: (1e6, Status.UNSAT)}
    outcome, _, _ = play(model.belief(np.ones(3)), ABC, Settings(jobs=jobs, soft=soft), fates)
    assert outcome.action.run.solver == order[2]


def test_it_stops_when_every_solver_has(model):
    outcome, _, clock = play(model.belief(np.ones(3)), ABC, Settings(), dict.fromkeys("abc", (7, Status.FAILED)))
    assert outcome is None
    assert clock == pytest.approx(21)


def test_an_unknown_solver_gets_a_fair_share(model):
    _, actions, _ = play(model.belief(np.ones(3)), [*ABC, Contender("new")], Settings(90))
    assert 0.15 < shares(actions)["new"] < 0.4
    outcome, _, _ = play(model.belief(np.ones(3)), [*ABC, Contender("new")], Settings(), {"new": (1e4, Status.SAT)})
    assert outcome.action.run == Run("new")


def test_without_a_model_all_get_equal_shares():
    assert all(0.2 < share < 0.45 for share in shares(play(Ignorance(), ABC, Settings(1000))[1]).values())


@pytest.mark.parametrize("known", [True, False])
def test_cores_get_different_solvers_and_then_fresh_seeds(model, known):
    belief = model.belief(np.ones(3) / 3) if known else Ignorance()
    _, actions, _ = play(belief, ABC, Settings(1000, jobs=5))
    assert {action.run for action in actions[:3]} == {Run("a"), Run("b"), Run("c")}
    assert all(action.run.seed for action in actions[3:5])
    assert sum(action.duration for action in actions) == pytest.approx(5000)
    assert len({action.run for action in actions}) <= 15


@pytest.mark.parametrize("kind", KINDS)
def test_with_two_cores_the_opening_run_never_waits(kind):
    settings = sized(Settings(100, jobs=2), SHIPPED, 10_000)
    _, actions, _ = play(belief_about(from_clauses(pigeonhole(9, 8)), kind), SHIPPED, settings)
    assert sum(action.duration for action in actions if action.run == Run(OPENER)) == pytest.approx(100)


def test_a_second_seed_gets_no_credit_for_what_the_first_will_solve():
    """Solver a needs 5 s on most formulas, whatever its seed. Only b solves the rest."""
    data = synthetic.dataset([[5, np.inf]] * 45 + [[np.inf, 5]] * 5)
    belief = fit("latent", data, FitOptions()).belief(np.zeros(1))
    _, actions, _ = play(belief, ABC[:2], sized(Settings(100, jobs=2), ABC[:2], 1000))
    assert [action.run for action in actions[:2]] == [Run("a"), Run("b")]


@pytest.mark.parametrize("kind", KINDS)
def test_a_long_solve_starts_few_processes(kind):
    settings = sized(Settings(1000), SHIPPED, 10_000)
    _, actions, _ = play(belief_about(from_clauses(random_clauses(500, 2100)), kind), SHIPPED, settings)
    assert len({action.run for action in actions}) < 60
    assert len(actions) < 300


def test_a_solver_without_seeds_is_never_run_twice():
    _, actions, _ = play(
        Ignorance(), [Contender("a", seeded=False), Contender("b", seeded=False)], Settings(50, jobs=4)
    )
    assert {action.run for action in actions} == {Run("a"), Run("b")}


def test_an_opening_that_succeeds_needs_no_belief():
    settings = Settings(opening=Action(Run("b"), 0, 1))
    outcome, _, _ = play(Deferred(pytest.fail), ABC, settings, {"b": (0.5, Status.SAT)})
    assert outcome.action.run == Run("b")


def test_after_an_uncertified_refutation_only_certifiers_run():
    contenders = [Contender("a", complete=False), Contender("b", complete=False), Contender("c")]
    _, actions, _ = play(Ignorance(), contenders, Settings(50), {"a": (0.01, Status.UNCERTIFIED)})
    assert {action.run.solver for action in actions[1:]} == {"c"}


def test_an_evicted_solver_returns_when_no_other_is_left():
    _, actions, _ = play(Ignorance(), ABC[:2], Settings(20), {"a": (1, Status.EVICTED), "b": (5, Status.FAILED)})
    assert Run("a", 1) in [action.run for action in actions]


def test_a_paused_run_with_no_hope_left_is_ended_and_its_solver_returns_much_later():
    """Solver b wins within a second or gives up."""
    data = synthetic.dataset([[50, np.inf]] * 40 + [[np.inf, 0.5]] * 40)
    data = replace(data, hopeless=~data.solved & (np.arange(2) == 1)[:, None])
    policy, outcomes = Policy(ABC[:2], Settings(1e5, opening=Action(Run("a"), 0, 10))), []
    observer = Observer()
    observer.ended = lambda outcome, now: outcomes.append(outcome)
    runner = SimulatedRunner(lambda action: Outcome(action, Status.TIMEOUT, action.duration))
    schedule(policy, fit("latent", data, FitOptions()).belief(np.zeros(1)), runner, observer)
    assert {outcome.action.run.solver for outcome in outcomes if outcome.status is Status.DROPPED} == {"b"}
    assert "b" in policy.ledger.contenders or Run("b", 1) in [outcome.action.run for outcome in outcomes]


def test_plain_kissat_opens_on_huge_formulas_unless_the_user_chose_the_pool():
    small, huge = from_clauses([[1]]), from_clauses([[1]] * 1_100_000)

    def opener(formula, **lineup):
        return policy_for(formula, Request(Lineup.of(**lineup), Settings())).settings.opening.run.solver

    assert [opener(small), opener(huge), opener(huge, only=[OPENER, "kissat"])] == [OPENER, "kissat", OPENER]


@pytest.mark.parametrize(
    ("literals", "seconds", "expected"),
    [(100_000, (4, 2, 1), "other"), (100_000, (4, 4, 1), "usual"), (1000, (4, 2, 1), "usual")],
)
def test_the_belief_picks_the_opening_setting_where_the_opening_is_long(literals, seconds, expected):
    contenders = [Contender("usual", setting=LEAN), Contender("other", setting=LEAN), Contender("plain", setting=PLAIN)]
    grid = Grid(0.01, 0.2, 45)
    solved_by = np.array([grid.log_times > np.log(each) for each in seconds], float)[:, :, None]
    belief = ClassBelief.of(Scope([each.name for each in contenders], 30), grid, np.ones(1), solved_by)
    policy = Policy(contenders, sized(Settings(free_opener=True), contenders, literals))
    assert policy.choose(deferred := Deferred(lambda: belief), [], 0).run.solver == expected
    assert deferred.pending == (literals == 1000)
