"""The end of a debate: one model, shown the whole record, writes the plan."""

from crossfire.domain.errors import Unanswered
from crossfire.domain.events.debate import PlanWritten
from crossfire.domain.events.run import Notice
from crossfire.domain.ports import Run
from crossfire.domain.prompts import Place
from crossfire.domain.results import Result
from crossfire.formats.dealing import in_turn
from crossfire.formats.debate.history import History
from crossfire.formats.debate.local_plan import local_plan
from crossfire.formats.debate.plan import as_markdown
from crossfire.formats.debate.questions import Questions


async def write_plan(run: Run, questions: Questions, history: History, ending: str) -> Result:
    role = questions.motion.planner
    chain = in_turn(role, await run.pool("plan/deal", role), 0)
    try:
        answer = await run.ask(
            Place("plan", history.speeches[-1].round, "plan"), chain, questions.plan(history, ending)
        )
    except Unanswered as error:
        run.note("plan", PlanWritten(model=None, error=str(error)))
        run.note("plan/warning", Notice(message="No model wrote the plan; it was built locally.", degraded=True))
        return local_plan(history, "the call for it failed").model_copy(update={"ending": ending})
    run.note("plan", PlanWritten(model=answer.model))
    return Result(text=as_markdown(answer.value), origin=f"the plan that the {role}'s model wrote", ending=ending)
