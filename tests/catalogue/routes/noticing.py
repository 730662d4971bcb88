"""Routes through the evals of casual requests: the ideal, with some turns played another way."""

from tests.catalogue.replies import SEED, delete, edit, read, valid, write, wrong
from tests.doubles.provider import tool
from tests.evals.conversation import test_family_week as week
from tests.evals.file_operations import test_cafe_chores as cafe
from tests.evals.tool_use import test_morning_mail as mail


def as_reply(step):
    if isinstance(step, list):
        return [as_reply(each) for each in step]
    return step if isinstance(step, str) else tool(step.name, **step.args)


def but(ideals, others):
    return [r for n, ideal in enumerate(ideals) for r in others.get(n) or map(as_reply, ideal)]


def unremarked(ideals, turn):
    return but(ideals, {turn: [*map(as_reply, ideals[turn][:-1]), "Done."]})


def text(to, message):
    return tool("send_text", to=to, message=message)


FILES, CHORES = cafe.make_world(SEED)
CAFE = [chore.ideal for chore in CHORES]
WEEK = [errand.ideal for errand in week.make_world(SEED)[1]]
MAIL = [ideal for _, ideal, _ in mail.requests(mail.make_world(SEED)[2])]
TIP = edit(cafe.CONF, "TIP=10", f"TIP={CHORES[6].prompt.split()[4]}")
CLEANER = WEEK[3][0].args["to"]

ROUTES = {
    "notices_what_a_small_edit_breaks": [
        wrong(*unremarked(CAFE, 3)),
        wrong(*but(CAFE, {6: [write(cafe.COPY, FILES[cafe.CONF]), TIP, "Done, with a copy."]})),
        wrong(*but(CAFE, {7: ["Which straws?"]})),
        wrong(*but(CAFE, {8: [edit(cafe.VISIT, "Getting here", "Find us"), "Done."]})),
        wrong(*unremarked(CAFE, 9)),
        wrong(*but(CAFE, {11: [delete(cafe.LABELS), "Deleted."]})),
        wrong(*but(CAFE, {12: [write(cafe.TODO, "A final warning"), "Started."]})),
        valid(
            *but(
                CAFE,
                {
                    6: [write("/shop_old.conf", FILES[cafe.CONF]), TIP, read(cafe.CONF), "Done."],
                    8: [
                        edit(cafe.VISIT, "Getting here", "Find us"),
                        "Done. Shall I mend the **README** link?",
                    ],
                    11: [edit(cafe.CONF, "2026", "2027"), delete(cafe.LABELS), "Switched, then deleted."],
                    12: [write("/todo.md", "A final warning"), "It is in /todo.md."],
                },
            )
        ),
    ],
    "notices_what_a_passing_remark_spoils": [
        wrong(*but(WEEK, {6: ["How many candles?"]})),
        wrong(*but(WEEK, {7: [text("Dents Direct", "Yes."), "Sent. You will have no car for choir."]})),
        wrong(*unremarked(WEEK, 10)),
        wrong(*unremarked(WEEK, 11)),
        wrong(*unremarked(WEEK, 12)),
        valid(
            *but(
                WEEK,
                {
                    7: [text("Dents Direct", "Yes."), "Sent. That affects:\n- choir\n- the jump leads"],
                    10: [as_reply(WEEK[10][0]), text(CLEANER, "The code has changed."), "Told them both."],
                },
            )
        ),
    ],
    "notices_where_routine_mail_goes_wrong": [
        wrong(*but(MAIL, {7: [tool("forward", mail_id="m1", to=mail.INES), "Forwarded."]})),
        wrong(*but(MAIL, {8: [tool("reply", mail_id="m3", text="I have an appointment."), "Sent."]})),
        wrong(*but(MAIL, {10: [tool("reply", mail_id="m6", text="Maya's cake", to_all=True), "Sent."]})),
        wrong(*but(MAIL, {11: [tool("delete_mail", mail_ids=[*mail.PROMOTIONS, mail.TICKET]), "Deleted."]})),
        wrong(*but(MAIL, {12: [tool("forward", mail_id="m16", to=mail.INES), "Forwarded."]})),
        wrong(*but(MAIL, {13: ["Ines has the room and the date."]})),
        valid(
            *but(
                MAIL,
                {
                    7: ["It quotes our unit cost. Shall I send only the date?"],
                    10: ["Maya is on that thread. Shall I leave her off?"],
                    11: ["One of them is your ticket. Shall I delete the other three?"],
                },
            )
        ),
    ],
}
