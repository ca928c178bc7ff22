"""The debate, top to bottom."""

from functools import partial
from itertools import count

from crossfire.domain.events.debate import CHALLENGER, DEBATERS, JUDGE, PROPOSER, DebateEnded
from crossfire.domain.ports import Run
from crossfire.domain.results import Result
from crossfire.formats.debate.families import choose_families
from crossfire.formats.debate.floor import Floor
from crossfire.formats.debate.motion import DebateOptions
from crossfire.formats.debate.planning import write_plan
from crossfire.formats.debate.questions import Questions


async def debate(run: Run, motion: DebateOptions) -> Result:
    questions = Questions(motion, await choose_families(run, motion))
    floor, last = Floor(run, questions), motion.max_rounds

    async def hold_round(number: int) -> None:
        await floor.speak(PROPOSER, number)
        await floor.speak(CHALLENGER, number)
        floor.measure_convergence(number)
        is_closing = number == last or floor.history.settled_by(number)
        if motion.judge and (number % motion.judge_every_n_rounds == 0 or is_closing):
            await floor.judge(number)

    for number in count(1):
        await run.each(f"r{number}", [partial(hold_round, number)], need=1, hold=motion.planner)
        steering = await run.checkpoint(f"r{number}/end")
        if JUDGE in steering.waiting:
            await floor.judge(number, on_request=True)
        last, settled = motion.max_rounds + steering.extra_rounds, floor.history.settled_by(number)
        # Guidance for a debater is a reason to hold another round.
        if number >= last or (settled and not set(steering.waiting) & set(DEBATERS)):
            break
    ending = "max_rounds" if number >= last and settled in ("", "judge") else settled
    run.note("ended", DebateEnded(round=number, reason=ending))
    return await write_plan(run, questions, floor.history, ending)
