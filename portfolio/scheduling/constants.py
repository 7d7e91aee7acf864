"""Every number that tunes the scheduler, with its reason. Times are in seconds."""

# The opening must load and solve an easy formula. Cache misses make each literal of a huge one cost more, and at
# HUGE_LITERALS twice as much.
OPENING = 0.06
OPENING_PER_LITERAL = 1e-6
HUGE_LITERALS = 5e7
# From this many literals on, the opening lasts longer than forming a belief takes, and a change of setting after it
# would lose more. So the belief comes first, and picks the opener's setting.
CHOSEN_OPENING = 50_000
# Another setting must promise this much less, in log time, than the usual opener.
OPENING_MARGIN = 0.04
# The shipped lean settings were found on far smaller formulas. Past this, the opening is long, and Kissat's defaults
# settle many formulas in it that those settings cannot.
LARGEST_LEAN_OPENING = 2_000_000

# No shorter action is worth its fork, its imports and its pass over the formula.
SHORTEST = 0.02
SHORTEST_PER_LITERAL = 0.25e-6
# Beliefs tell times apart down to this share of their cutoff.
FINEST_SHARE = 1 / 2000
# An action lasts at least this share of what its solver has had, so that a long solve has few actions.
LEAST_GROWTH = 0.25
# Durations on offer to each run, evenly spaced in log time. More change no decision, and cost time.
DURATIONS = 12

# The worthiest action has the highest chance / duration^haste. A user waits for the answer, so each second counts.
HASTE = 1.0
# A scenario's PAR10 counts little but solving within the limit.
SCENARIO_HASTE = 0.2
# A scenario opens for this share of its cutoff, as SATzilla's presolvers do.
SCENARIO_OPENING_SHARE = 0.01

# Past the training cutoff the data say little, so the leader's share of all time is kept above this.
LEADER_SHARE = 0.85
# An action that no belief chose lasts this share of the solve so far, for the same reason as LEAST_GROWTH.
STRIDE_SHARE = 0.25
# Less room than this share of a stride is not worth taking the core from the leader.
LEAST_ROOM = 1 / 16
# A second seed with less than this share of a stride to go would soon have to stop behind the first.
LEAST_ROOM_BEHIND_TWIN = 1 / 4
# A lone solver's actions only mark time, so they can be long.
LONE_STRIDE = 1.0

# A solver that the belief does not know gets this much of its equal share at a time, so that shares stay near equal,
# but at least this many of the shortest action, so that it can do more than load.
STRANGER_SHARE = 0.5
STRANGER_ACTIONS = 5

# A promise is taken up once it is for no more than this many times the solve so far. Waiting then adds a fifth to
# a solve that needs the promise, and the promise multiplies by six at most the time of one that did not.
PROMISE_FACTOR = 5
# Until it has promised or given up, a solver that foresees gets this share of the time, in turns that cover its JIT.
LOOK_SHARE = 0.08
LOOK = 0.3

# Once a specialist has refuted the formula: the shares of its own certifier and of any other, which may do as well.
WANTED_PROOF_SHARE = 0.7
OTHER_PROOF_SHARE = 0.15
# Their shares count as if the solve were this much older, so that they start at once.
PROOF_HEAD_START = 1.0

# A group of n sharing workers is taken to be n to this power times as fast as one.
SHARING_POWER = 0.75
# The workers take the other settings too. So a run of its own for one of them adds only this much of its chance.
SETTING_WORTH = 0.2
# A group is credited with at least this chance of an answer before the solve is twice as old.
LEAST_HAZARD = 0.1

# Below this, chances are rounding error, and say nothing of what to run.
NO_CHANCE = 1e-7
# A paused run with less chance than this within a whole cutoff is not worth its memory.
HOPELESS = 1e-3
# A solver whose run was ended for its memory or its prospects may start again once the solve has lasted this many
# times as long, and at least this long. A wrong guess then costs a bounded share, and never the answer.
BENCH_FACTOR = 4
SHORTEST_BENCH = 60.0
