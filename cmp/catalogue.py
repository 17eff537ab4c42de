"""Every rule, under the commands that report it."""

from cmp.audit import rules as audit
from cmp.audit.propose import rules as propose
from cmp.bundle import rules as bundle
from cmp.findings import Rule
from cmp.live import rules as live
from cmp.migrate import rules as migrate
from cmp.order import rules as order
from cmp.ownership import rules as ownership
from cmp.plan import rules as plan
from cmp.review import rules as review
from cmp.rewrite import rules as rewrite

BY_COMMAND: dict[str, tuple[Rule, ...]] = {
    "render": (*ownership.RULES, *order.RULES, *rewrite.RULES),
    "verify": tuple(plan.RULES),
    "migrate": migrate.RULES,
    "audit": audit.RULES,
    "init": tuple(propose.RULES),
    "bundle": tuple(bundle.RULES),
    "audit --live, handover and adopt": live.RULES,
    "diff": tuple(review.DIFF_RULES),
    "lint": tuple(review.LINT_RULES),
}


def all_rules() -> list[Rule]:
    return [rule for rules in BY_COMMAND.values() for rule in rules]
