"""The `--rule` option."""

from argparse import ArgumentTypeError

from django.core.management.base import CommandParser

from studyplatform.scoring.baselines import Rule


def add_rule_argument(parser: CommandParser) -> None:
    parser.add_argument(
        "--rule",
        type=_rule,
        default=Rule.UPPER_MEDIAN,
        help=f"{', '.join(Rule)}; default: {Rule.UPPER_MEDIAN}",
    )


def _rule(text: str) -> Rule:
    try:
        return Rule(text.strip().lower().replace("-", "_").replace(" ", "_"))
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is not one of {', '.join(Rule)}") from None
