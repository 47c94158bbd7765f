import random
from dataclasses import replace

from bakeoff.promotion.decisions import (
    Decision,
    champion_of,
    last_outright_champion,
    objection,
    succession,
)


def entry(verdict, version, champion, recipe, contest=None):
    digests = {"model": f"model {version}", "recipe": recipe, "contest": contest or recipe}
    return Decision(verdict, "", version, champion, **digests)


def test_a_seed_that_merely_makes_another_variant_lead_is_barred():
    past = [entry("promoted", 1, None, "cnn", contest="cnn and mlp")]
    assert "seed" in objection(past, entry("promoted", 2, 1, "mlp", contest="cnn and mlp"))
    assert objection(past, entry("promoted", 2, 1, "wide mlp", contest="cnn and wide mlp")) is None


def test_a_held_recipe_gets_no_second_seed_but_its_first_may_be_judged_again():
    past = [entry("promoted", 1, None, "a"), entry("held", 2, 1, "b"), entry("held", 3, 1, "b")]
    assert "version 2, which was already judged" in objection(past, entry("promoted", 3, 1, "b"))
    assert objection(past, entry("promoted", 2, 1, "b")) is None


def test_any_record_adds_up_like_a_stack():
    for seed in range(200):
        draw, past, stack = random.Random(seed), [], []
        for version in range(1, 20):
            champion = stack[-1][0] if stack else None
            verdict = draw.choice(["promoted", "held", "rolled_back"])
            if verdict == "rolled_back" and len(stack) > 1:
                stack.pop()
                past.append(Decision(verdict, "", stack[-1][0], champion))
            elif verdict != "rolled_back":
                outright = not stack or draw.random() < 0.5
                stack += [(version, outright)] if verdict == "promoted" else []
                past.append(Decision(verdict, "", version, champion, outright=outright))
        assert [(promoted.version, promoted.outright) for promoted in succession(past)] == stack
        assert champion_of(past) == (stack[-1][0] if stack else None)
        assert last_outright_champion(past) == max((v for v, won in stack if won), default=None)


def test_another_variant_of_the_same_run_may_be_judged_but_not_one_of_a_new_seed():
    past = [replace(entry("promoted", 1, None, "cnn", contest="both"), luck=[0, 2])]
    chosen = replace(entry("promoted", 2, 1, "mlp", contest="both"), luck=[0, 2])
    assert objection(past, chosen, siblings=["model 1", "model 2"]) is None
    assert "seed" in objection(past, chosen, siblings=["model 3", "model 2"])
    assert "seed" in objection(past, replace(chosen, luck=[1, 2]), ["model 1", "model 2"])
