"""The team debate, top to bottom."""

from crossfire.domain.ports import Run
from crossfire.domain.results import Result
from crossfire.formats.teams.floor import Floor
from crossfire.formats.teams.options import TeamsOptions
from crossfire.formats.teams.results import result_of
from crossfire.formats.teams.rounds import Agenda, Round
from crossfire.formats.teams.scoring import scored


async def contest(run: Run, match: TeamsOptions) -> Result:
    # One deal serves the whole debate, so that a backup never passes for the seat's own model.
    pools = {seat.role: await run.pool(f"deal/{seat.role}", seat.role) for seat in match.roles()}
    floor, agenda, rounds = Floor(run, match, pools), Agenda(match), list[Round]()
    while now := agenda.next_round():
        await floor.summarize_if_long(rounds)
        floor.announce(now)
        for team in now.order:
            now.speeches += await floor.hear(team, now, rounds)
            if not rounds:
                run.keep(f"r1/{team}/best", result_of(match, [now]))
        now.verdicts += await floor.judge(now, rounds)
        rounds.append(now)
        run.note(f"r{now.number}/scores", scored(match, rounds))
        run.keep(f"r{now.number}/best", result_of(match, rounds))
        steering = await run.checkpoint(f"r{now.number}/end")
        agenda.extend_to(steering.extra_rounds)
    return result_of(match, rounds, is_final=True)
