import json

import pytest

from psro_runs import MINE
from volley.web.views import call_handler, views_of

pytestmark = pytest.mark.usefixtures("no_sandbox")


def test_the_dashboard_edits_through_the_learner(run):
    views = views_of(run)
    added = json.loads(
        call_handler(views.slow["add"], run, {"side": "player", "source": MINE, "parent": "p0"})
    )
    (side,) = json.loads(call_handler(views.quick["population"], run, {}))["sides"]
    assert added["name"] in side["payoffs"]["rows"]
    draft = {"side": "player", "source": MINE, "observation": {}}
    decision = json.loads(call_handler(views.slow["decide"], run, draft))
    assert "the field betting is missing" in decision["error"]
